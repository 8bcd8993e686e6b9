// The shim's hooks in version 2.
import type { Fields } from "../../../module/link.ts";
import { type Agent, BLOCKED, Gate, heedHalt, joined, shared, textOf, usageOf } from "./gate.ts";
import { Goals } from "./goals.ts";
import { LateOutput } from "./late.ts";
import { type Form, revise, withText } from "./revision.ts";
import { isAllowedByDefault } from "./rules.ts";

/** What version 2 puts before a subagent's task. */
const PREAMBLE = "You are a subagent spawned by another session.\n";

/** A judge looks into things. It changes no file, starts no agent, and moves no session or worktree. */
const NOT_FOR_JUDGES = ["edit", "subagent", "question", "opencode_session_*", "opencode_worktree_*"];

const contentText = (content: string | Fields[] | undefined): string =>
  typeof content === "string" ? content : textOf(content);

/** One of opencode's messages, as the core's: a reply is followed by the results of its calls. */
function messagesOf2(message: Fields): Fields[] {
  const time = message.time.created;
  if (message.type !== "assistant") {
    const text = (message.text ?? message.summary ?? "").replace(PREAMBLE, "");
    return ["user", "synthetic", "compaction"].includes(message.type) && text && text !== BLOCKED
      ? [{ role: "user", text, time }]
      : [];
  }
  const tools: Fields[] = message.content.filter((part: Fields) => part.type === "tool");
  const calls = tools.map(({ id, name, state }) => ({ id, name, input: state.input }));
  const [text, { id: model, providerID: provider }] = [textOf(message.content), message.model];
  if (!text && calls.length === 0) return [];
  return [
    { role: "assistant", text, calls, time, model, provider, usage: usageOf(message.tokens) },
    ...tools
      .filter(({ state }) => ["completed", "error"].includes(state.status))
      .map(({ id, state }) => {
        const failed = state.status === "error" || Boolean(state.metadata?.exit);
        return {
          role: "tool",
          text: state.error?.message ?? contentText(state.content),
          call_id: id,
          is_error: failed,
          time,
        };
      }),
  ];
}

function resultText({ type, value }: Fields): string {
  if (type === "content") return textOf(value);
  return typeof value === "string" ? value : (value?.error?.message ?? JSON.stringify(value));
}

/** The messages of a request, which are not in the form of the stored ones. */
const FORM_2: Form = {
  read({ role, content }) {
    const of = (type: string): Fields[] => content.filter((part: Fields) => part.type === type);
    const calls = of("tool-call").map(({ id, name, input }) => ({ id, name, input }));
    if (role !== "tool") return [{ role, text: textOf(content), calls }];
    return of("tool-result").map(({ id, result }) => ({
      role,
      text: resultText(result),
      call_id: id,
      is_error: result.type === "error",
    }));
  },
  write(message, said, results) {
    const isResult = message.role === "tool";
    if (!isResult && !said) return [];
    const revised = (part: Fields): Fields[] => {
      if (part.type === "tool-call") {
        const call = said?.calls.find(({ id }: Fields) => id === part.id);
        return call ? [{ ...part, input: call.input }] : [];
      }
      if (part.type !== "tool-result" || !isResult) return [part];
      const value = results.get(part.id);
      if (value === resultText(part.result)) return [part];
      const type = part.result.type === "error" ? "error" : "text";
      return value === undefined ? [] : [{ ...part, result: { type, value } }];
    };
    const parts = message.content.flatMap(revised);
    const content = said ? withText(parts, said.text) : parts;
    return content.length > 0 ? [{ ...message, content }] : [];
  },
  make: (text) => ({ role: "user", content: [{ type: "text", text }] }),
};

export async function version2(ctx: Fields): Promise<() => Promise<void>> {
  /** The variables for each command that has been let through. */
  const variables = new Map<string, Record<string, string>>();
  /** The calls of `execute` that are under way, and those that were refused. */
  const [scripts, refused] = [new Set<string>(), new Set<string>()];

  const late = new LateOutput();
  const goals = new Goals();

  // A `prompt` handler sends this to the model.
  const history = async ({ id }: Pick<Agent, "id">, count?: number): Promise<Fields[]> => {
    const all: Fields[] = (await ctx.session.context({ sessionID: id })).flatMap(messagesOf2);
    const messages = count ? all.slice(-count) : all;
    return messages.map((one) => (one.role === "user" ? { ...one, text: goals.vetted(late.vetted(one.text)) } : one));
  };
  const show = (id: string, text: string, resume: boolean): Promise<unknown> =>
    ctx.session.synthetic({ sessionID: id, text, resume, description: resume ? text : undefined });

  /** By main session. Whatever is added to a running session costs a request, so these wait until one follows anyway. */
  const notices = new Map<string, string[]>();
  const showNotices = async (id: string): Promise<void> => {
    const description = joined(...(notices.get(id) ?? []));
    // Only the user is shown a description.
    if (notices.delete(id))
      await ctx.session.synthetic({ sessionID: id, text: "", description, resume: false }).catch(() => {});
  };
  /** What hooks have said before a request, by the id of the last call that it holds. */
  const remarks = new Map<string, string>();

  const gate: Gate = new Gate(ctx.location?.directory ?? process.cwd(), {
    session: async (id) => ({ ...(await ctx.session.get({ sessionID: id })), version: ctx.app?.version }),
    servers: async () => (await ctx.mcp.list()).data.map((server: Fields) => server.name),
    history,
    resume: ({ id }, text) => show(id, text, true),
    tell: async ({ main }, notice) => notices.set(main, [...(notices.get(main) ?? []), notice]),
    async judge(agent, question) {
      const model = agent.model ? { id: agent.model, providerID: agent.provider } : undefined;
      const text = joined(question.system, question.prompt);
      if (!question.tools)
        return (await (ctx.experimental.generate ?? ctx.generate).text({ prompt: text, model })).text;
      const permissions = NOT_FOR_JUDGES.map((action) => ({ action, resource: "*", effect: "deny" }));
      const { id } = await ctx.session.create({ parentID: agent.id, title: "A hook's question", model, permissions });
      shared.judges.add(id);
      const timer = setTimeout(() => ctx.session.interrupt({ sessionID: id }).catch(() => {}), question.milliseconds);
      try {
        await ctx.session.prompt({ sessionID: id, text });
        await ctx.session.wait({ sessionID: id });
        return (await history({ id })).findLast((message) => message.role === "assistant")?.text ?? "";
      } finally {
        clearTimeout(timer);
        await ctx.session.remove({ sessionID: id });
      }
    },
  });

  /** Puts to the hooks what opencode has added to the conversation by itself. Gives any reason to end the turn. */
  const vet = async (id: string, messages: Fields[]): Promise<string | undefined> => {
    await late.apply(gate, id, messages);
    return await goals.apply(gate, id, messages);
  };

  /** Whether a hook listens for dialogs, as of the last call. */
  let hearsDialogs = false;
  /** Whether a call is allowed for no better reason than that the user has written no rule for it. */
  const isUnasked = async ({ sessionID, agent, action, resources }: Fields): Promise<boolean> => {
    const session = await ctx.session.get({ sessionID });
    const name = agent ?? session.agent ?? "build";
    const { data: info } = await ctx.agent.get({ agentID: name });
    const rules = [...info.permissions, ...(session.permissions ?? [])].map((rule: Fields) => ({
      permission: rule.action,
      pattern: rule.resource,
      action: rule.effect,
    }));
    return resources.some((pattern: string) => isAllowedByDefault({ permission: action, pattern }, rules, name));
  };

  const hooks: [Fields, string, (event: Fields) => Promise<void>][] = [];
  const on = (domain: Fields, name: string, hook: (event: Fields) => Promise<void>): unknown =>
    hooks.push([domain, name, hook]);

  on(ctx.tool, "execute.before", async (event) => {
    const isOffered = (await ctx.tool.list()).some((tool: Fields) => tool.id === event.tool);
    if (!isOffered && event.tool !== "execute") throw new Error(`No tool named "${event.tool}" is available.`);
    const call = { id: event.id, name: event.tool, input: event.input };
    const { input, env, hears_dialogs } = await gate.before(event.sessionID, call);
    hearsDialogs = hears_dialogs === true;
    event.input = input ?? event.input;
    if (event.tool === "shell" && env) variables.set(event.input.command, env);
    if (event.tool === "execute") scripts.add(event.id);
  });

  on(ctx.session, "prompt", async (event) => {
    const { sessionID: id, prompt } = event;
    const answer = await gate.prompt(id, event, prompt.text.replace(PREAMBLE, ""));
    await showNotices(id);
    if (answer.block) return void Object.assign(prompt, { text: BLOCKED, files: [], agents: [], skills: [] });
    if (answer.drops_files) prompt.files = [];
    if (answer.text != null) prompt.text = `${prompt.text.startsWith(PREAMBLE) ? PREAMBLE : ""}${answer.text}`;
    if (answer.context) await show(id, answer.context, false);
  });

  on(ctx.tool, "execute.after", async (event) => {
    const { id, tool, error, result } = event;
    if (tool === "execute") scripts.delete(id);
    if (tool === "shell") variables.delete(event.input.command);
    if (refused.delete(id) && error) return;
    const shown = error ? error.message : contentText(result.content) || JSON.stringify(result.output ?? "");
    const ended = { text: shown, is_error: Boolean(error), exit_code: result?.metadata?.exit ?? undefined };
    const answer = await gate.ask(event.sessionID, "after", () => ({
      call: { id, name: tool, input: event.input },
      result: ended,
    }));
    await showNotices(event.sessionID);
    if (answer.text == null && !answer.context) return;
    const text = joined(answer.text ?? shown, answer.context);
    if (error) return void Object.assign(error, { message: text, error: undefined });
    const files = Array.isArray(result.content) ? result.content.filter((part: Fields) => part.type !== "text") : [];
    // Code is given `output`, and the model `content`.
    event.result = {
      ...result,
      content: [{ type: "text", text }, ...files],
      output: scripts.has(id) ? text : result.output,
    };
  });

  // An error thrown here ends the turn, and the user is shown its text.
  on(ctx.session, "context", async ({ sessionID: id, agent: role, model, messages, system }) => {
    heedHalt(id);
    await gate.learn(id, { model: model.id, provider: model.providerID, role });
    const refusal = await vet(id, messages);
    if (refusal) throw new Error(refusal);
    const answer = await gate.ask(id, "request");
    heedHalt(id);
    const said = (text: string | undefined): Fields[] =>
      text ? [{ role: "user", content: [{ type: "text", text }] }] : [];
    const callOf = (message?: Fields): string | undefined =>
      message?.role === "tool" ? message.content.at(-1)?.id : undefined;
    const last = callOf(messages.findLast(callOf));
    if (answer.context && last) remarks.set(last, joined(remarks.get(last), answer.context));
    const kept = messages.filter((message: Fields) => message.role !== "user" || textOf(message.content) !== BLOCKED);
    const all = kept.flatMap((message: Fields) => [message, ...said(remarks.get(callOf(message) ?? ""))]);
    messages.splice(0, messages.length, ...all, ...said(last ? undefined : answer.context));
    if (answer.system) system.push({ type: "text", text: answer.system });
    if (answer.wants_history) await revise(gate, id, messages, FORM_2);
    heedHalt(id);
  });

  on(ctx.session, "experimental.idle", async ({ sessionID: id }) => {
    const { resume } = await gate.ask(id, "stop");
    if (resume) await show(id, resume, true);
  });

  on(ctx.permission, "evaluate", async (event) => {
    if (!event.source?.id) return;
    const is_unasked = event.effect === "allow" && hearsDialogs && (await isUnasked(event).catch(() => true));
    if (event.effect !== "ask" && !is_unasked) return;
    const dialog = { id: event.source.id, action: event.action, is_unasked };
    const { block, allow } = await gate.ask(event.sessionID, "permission", () => dialog);
    if (block) refused.add(event.source.id);
    if (block || allow) Object.assign(event, { effect: block ? "deny" : "allow", message: block ?? undefined });
  });

  on(ctx.shell, "create.before", async ({ command, env }) => void Object.assign(env, variables.get(command)));

  on(ctx.session, "generate", async ({ sessionID, messages }) => void (await vet(sessionID, messages)));

  on(ctx.session, "compaction", async ({ sessionID: id, system, messages }) => {
    await vet(id, messages);
    const { block, context } = await gate.ask(id, "compacting");
    if (block) throw new Error(block);
    if (context) system.push({ type: "text", text: context });
  });

  // One hook that a later version refuses must not take the others with it.
  for (const [domain, name, hook] of hooks) {
    try {
      await domain.hook(name, hook);
    } catch (error) {
      gate.broken = new Error(`this version of opencode refuses the hook \`${name}\` (${error})`);
    }
  }

  const listening = new AbortController();
  const observe = async (): Promise<void> => {
    for await (const { type, data } of ctx.event.subscribe({ signal: listening.signal })) {
      const id = data?.sessionID;
      if (!gate.knows(id)) continue;
      if (type === "session.step.ended") await gate.learn(id, { usage: usageOf(data.tokens) });
      if (type === "session.execution.succeeded") await showNotices(id);
      if (type === "session.moved") gate.forget(id);
      if (type === "session.execution.failed")
        gate.failed(id, `${data.error?.status ?? ""} ${data.error?.message}`.trim());
      if (type === "session.execution.interrupted") gate.failed(id, undefined);
      if (type === "session.compaction.ended") gate.report(id, "compacted", () => ({ summary: data.text ?? "" }));
    }
  };
  observe().catch(() => {});
  return async () => {
    listening.abort();
    await gate.close();
  };
}
