import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["test/install/git.slow.ts"], testTimeout: 120_000 } });
