import { expect, test } from "vitest";
import { readConfig } from "./settings.ts";

const publicUrlOf = (publicUrl: string) => readConfig({ notifications: [], publicUrl }).publicUrl;

test.each([
  "http://notify.example.com",
  "HTTP://notify.example.com",
  "http://192.168.1.5:8080",
  "http://localhost.example.com",
  "http://localhost@example.com",
])("the publicUrl %s is refused, with the fix", (url) => {
  expect(() => publicUrlOf(url)).toThrow(/publicUrl: must start with https:\/\/.*behind TLS/);
});

test.each(["https://notify.example.com", "http://localhost:8080", "http://127.0.0.1:8080/hooks", "http://[::1]:8080"])(
  "the publicUrl %s is taken",
  (url) => expect(publicUrlOf(`${url}/`)).toBe(url),
);
