export {
  type ConformanceCase,
  type ConformanceSubject,
  conformanceCases,
  createHarness,
  type Harness,
  type HarnessOptions,
  type MessagePattern,
  type SentMessage,
  type StandIn,
  type StandInReply,
  startStandIn,
} from "@postrider/testing";
