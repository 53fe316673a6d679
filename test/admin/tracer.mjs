// What an application preloads with `node --import`, here with an exporter that prints each span on one line.
import { NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";

const exporter = {
  export(spans, done) {
    for (const span of spans) {
      const { name, attributes, parentSpanContext } = span;
      const { traceId } = span.spanContext();
      console.log(JSON.stringify({ span: { name, attributes, traceId, parentId: parentSpanContext?.spanId } }));
    }
    done({ code: 0 });
  },
  async shutdown() {},
};

new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
