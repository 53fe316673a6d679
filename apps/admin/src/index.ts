import { createServer, openApi, requireToken, type Server, type ServerOptions, serveOperations } from "@postrider/http";
import { type Context, OPERATIONS } from "@postrider/operations";

export interface AdminOptions extends ServerOptions, Omit<Context, "actor"> {
  token: string | undefined;
}

export function createAdmin(options: AdminOptions): Server {
  const { db, emit, settings, token } = options;
  const server = createServer(options);
  serveOperations(
    server,
    OPERATIONS,
    { db, emit, settings, actor: "admin API" },
    requireToken(token, "POSTRIDER_ADMIN_TOKEN"),
  );
  server.get("/openapi.json", async () => openApi("Postrider admin API", OPERATIONS));
  return server;
}
