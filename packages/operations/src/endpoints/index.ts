import { history } from "./history.ts";
import { managing } from "./manage.ts";
import { sending } from "./send.ts";
import { stopping } from "./stop.ts";

export type { Endpoint } from "./endpoint.ts";
export type { EndpointAttempt, EndpointMessage } from "./history.ts";
export type { EventType } from "./send.ts";

export const endpoints = { ...managing, ...stopping, ...history, ...sending };
