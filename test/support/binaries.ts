import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

const DEBIAN_POSTGRES = "/usr/lib/postgresql";

export function findBinary(name: string) {
  const versions = existsSync(DEBIAN_POSTGRES)
    ? readdirSync(DEBIAN_POSTGRES).sort((a, b) => Number(b) - Number(a))
    : [];
  const folders = [
    ...versions.map((it) => join(DEBIAN_POSTGRES, it, "bin")),
    ...(process.env.PATH ?? "").split(delimiter),
    "/usr/sbin",
  ];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** Installs Debian's package if the binary is missing and this user may. */
export function requireBinary(name: string, debianPackage: string) {
  if (!findBinary(name) && findBinary("apt-get")) {
    const sudo = process.getuid?.() === 0 ? "" : "sudo -n ";
    const install = `${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ${debianPackage}`;
    spawnSync("sh", ["-c", `${sudo}apt-get update -qq && ${install}`], { stdio: ["ignore", "ignore", "inherit"] });
  }
  const path = findBinary(name);
  if (!path) throw new Error(`${name} is missing. Install it with: sudo apt-get install ${debianPackage}`);
  return path;
}
