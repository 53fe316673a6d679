import type { Catalogue, Status } from "../api.ts";
import type { Loaded, Params } from "../hooks.ts";

export interface PageProps {
  params: Params;
  status: Loaded<Status>;
  catalogue: Loaded<Catalogue>;
}
