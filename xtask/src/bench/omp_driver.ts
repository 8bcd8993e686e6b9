// Stands in for omp around its shim: calls every `tool_call` handler in turn, as omp does.
type Handler = (event: unknown, ctx: unknown) => Promise<{ block?: boolean } | undefined> | undefined;

const handlers: Handler[] = [];
const on = (name: string, handler: Handler): unknown => name === "tool_call" && handlers.push(handler);
const shim = await import(`${process.cwd()}/.omp/hooks/pre/hookspan.ts`);
shim.default({ on, pi: { settings: new Map() } });

const entries = Array.from({ length: 100 }, () => ({ type: "message" }));
const ctx = { cwd: process.cwd(), sessionManager: { getSessionId: () => "s", getEntries: () => entries } };

for await (const toolName of console) {
  if (!toolName) break;
  const input = toolName === "bash" ? { command: "ls" } : { path: "a.txt" };
  const event = { type: "tool_call", toolName, toolCallId: "call", input };
  const started = performance.now();
  let blocked = false;
  for (const handler of handlers) blocked ||= (await handler(event, ctx))?.block === true;
  console.log(JSON.stringify([performance.now() - started, blocked]));
}
