import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    include: ["test/**/*.test.ts"],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    // The build is plain JavaScript, which Node loads faster than Vite.
    server: { deps: { external: [/\/dist\//] } },
  },
});
