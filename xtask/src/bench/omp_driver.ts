// Stands in for omp around its shim. The argument is how many calls the session has made already.
type Fields = Record<string, unknown>;
type Handler = (event: unknown, ctx: unknown) => Promise<{ reason?: string } | undefined> | undefined;

const handlers: Handler[] = [];
const on = (name: string, handler: Handler): unknown => name === "tool_call" && handlers.push(handler);
const shim = await import(`${process.cwd()}/.omp/hooks/pre/hookspan.ts`);
shim.default({ on, pi: { settings: new Map() } });

const input = { command: "ls" };
const entries: Fields[] = [];
const append = (message: Fields): unknown =>
  entries.push({ type: "message", id: `${entries.length}`, parentId: `${entries.length - 1}`, message });

function beginCall(id: string): void {
  append({ role: "assistant", content: [{ type: "toolCall", id, name: "bash", arguments: input }] });
}

function endCall(toolCallId: string): void {
  append({ role: "toolResult", toolCallId, toolName: "bash", content: [{ type: "text", text: "a" }] });
}

const sessionManager = {
  getSessionId: () => "s",
  // omp gives a copy too.
  getEntries: () => [...entries],
  getLeafId: () => entries.at(-1)?.id,
  getLeafEntry: () => entries.at(-1),
  getEntry: (id: string) => entries[Number(id)],
};
const ctx = { cwd: process.cwd(), sessionManager };

let calls = 0;
for (; calls < Number(process.argv[2]); calls += 1) {
  beginCall(`call-${calls}`);
  endCall(`call-${calls}`);
}
for await (const line of console) {
  if (!line) break;
  const toolCallId = `call-${calls}`;
  calls += 1;
  beginCall(toolCallId);
  const event = { type: "tool_call", toolName: "bash", toolCallId, input };
  const started = performance.now();
  let refusal = "";
  for (const handler of handlers) refusal ||= (await handler(event, ctx))?.reason ?? "";
  console.log(JSON.stringify([performance.now() - started, refusal]));
  endCall(toolCallId);
}
