// Stands in for opencode 1 around its shim. The argument is how many calls the session has made already.
type Message = { info: Record<string, unknown>; parts: unknown[] };

const sessionID = "s";
const directory = process.cwd();
const input = { command: "ls" };
const conversation: Message[] = [];

/** A reply with one call. opencode keeps the call's result in the same message. */
function reply(number: number, status: "running" | "completed"): Message {
  const state = { status, input, output: "a", time: { end: number } };
  const info = { id: `msg-${number}`, sessionID, role: "assistant", time: { created: number } };
  return { info, parts: [{ type: "tool", tool: "bash", callID: `call-${number}`, state }] };
}

async function messages({ query }: { query?: { limit?: number } }): Promise<unknown> {
  const wanted = query?.limit ? conversation.slice(-query.limit) : conversation;
  // The real client gets them from a server, as JSON.
  return { data: JSON.parse(JSON.stringify(wanted)) };
}

const get = async (): Promise<unknown> => ({ data: { id: sessionID, directory } });
const shim = await import(`${directory}/.opencode/plugins/hookspan.ts`);
const hooks = await shim.default.server({ client: { session: { get, messages } }, directory, worktree: directory });

while (conversation.length < Number(process.argv[2])) conversation.push(reply(conversation.length, "completed"));
for await (const line of console) {
  if (!line) break;
  const number = conversation.length;
  conversation.push(reply(number, "running"));
  const call = { tool: "bash", sessionID, callID: `call-${number}` };
  const started = performance.now();
  const refusal = await hooks["tool.execute.before"](call, { args: { ...input } }).then(() => "", String);
  console.log(JSON.stringify([performance.now() - started, refusal]));
  conversation[number] = reply(number, "completed");
}
await hooks.dispose();
