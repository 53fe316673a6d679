import type { Exchanged, HttpClient } from "./exchange.ts";

/** Loads undici on first use, because every CLI command loads the config and few of them send. */
export function httpClient({ publicOnly = false }: { publicOnly?: boolean } = {}): HttpClient {
  let connections: HttpClient | undefined;
  return {
    request(request, signal): Promise<Exchanged> {
      if (connections) return connections.request(request, signal);
      return import("./connections.ts").then(({ openConnections }) => {
        connections ??= openConnections(publicOnly);
        return connections.request(request, signal);
      });
    },
    async close(): Promise<void> {
      const closing = connections;
      connections = undefined;
      await closing?.close();
    },
  };
}

export function basicAuth(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString("base64")}`;
}
