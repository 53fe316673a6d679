import type { Emit, Settings } from "@postrider/core";
import type { ServerOptions } from "@postrider/http";
import type { Db, Installation } from "@postrider/store";

export interface IngestOptions extends ServerOptions {
  db: Db;
  settings: Settings;
  installation: Installation;
  emit: Emit;
  token: string | undefined;
}
