import { execFileSync } from "node:child_process";

/** Made for each run, so that no private key is kept in the repository. */
export function selfSigned() {
  const request =
    "req -x509 -newkey rsa:2048 -nodes -keyout - -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  const pem = execFileSync("openssl", request.split(" "), { encoding: "utf8", stdio: "pipe" });
  const split = pem.indexOf("-----BEGIN CERTIFICATE");
  return { key: pem.slice(0, split), cert: pem.slice(split) };
}
