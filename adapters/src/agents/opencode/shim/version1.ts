// The shim's hooks in version 1, where a plugin changes the objects that it is given.
import type { Fields } from "../../../module/link.ts";
import { Consent } from "./consent.ts";
import { type Agent, BLOCKED, data, Gate, heedHalt, joined, shared, textOf, usageOf } from "./gate.ts";
import { type Form, revise, withText } from "./revision.ts";

/** How opencode's own error begins for a call that has not run to its end. */
const NOT_RUN = /^(Error: )?(The user (rejected|has specified)|Tool execution aborted)/;

/** What the model is told of a call that was interrupted: all that it had printed by then. */
const partialOutput = ({ status, metadata }: Fields): string | undefined =>
  status === "error" && metadata?.interrupted && typeof metadata.output === "string" ? metadata.output : undefined;

/** One of opencode's messages, as the core's: a reply is followed by the results of its calls. */
function messagesOf1({ info, parts }: Fields): Fields[] {
  const text = textOf(parts.filter((part: Fields) => !part.ignored));
  const tools: Fields[] = parts.filter((part: Fields) => part.type === "tool");
  const calls = tools.map((part) => ({ id: part.callID, name: part.tool, input: part.state.input }));
  const own = { role: info.role, text, calls, time: info.time.created };
  if (!text && calls.length === 0) return [];
  if (info.role === "user") return [own];
  const ended = tools.filter((part) => ["completed", "error"].includes(part.state.status));
  return [
    { ...own, model: info.modelID, provider: info.providerID, usage: usageOf(info.tokens) },
    ...ended.map(({ callID, state }) => {
      const failed = state.status === "error" || Boolean(state.metadata?.exit);
      return {
        role: "tool",
        text: state.output ?? state.error,
        call_id: callID,
        is_error: failed,
        time: state.time.end,
      };
    }),
  ];
}

const FORM_1: Form = {
  read: (message) =>
    messagesOf1(message).map((one) => {
      const part = message.parts.find(({ callID }: Fields) => callID && callID === one.call_id);
      return { ...one, text: (part && partialOutput(part.state)) ?? one.text };
    }),
  write({ info, parts }, said, results) {
    if (!said) return [];
    const revised = (part: Fields): Fields[] => {
      if (part.type !== "tool") return [part];
      const call = said.calls.find(({ id }: Fields) => id === part.callID);
      const text = results.get(part.callID);
      const ended =
        text === undefined ? {} : { [part.state.status === "error" ? "error" : "output"]: text, metadata: {} };
      return call ? [{ ...part, state: { ...part.state, ...ended, input: call.input } }] : [];
    };
    return [{ info, parts: withText(parts.flatMap(revised), said.text, { id: "prt_hookspan" }) }];
  },
  make: (text, { info }) => ({
    info: { id: `${info.id}h`, sessionID: info.sessionID, role: "user", time: info.time },
    parts: [{ id: "prt_hookspan", type: "text", text }],
  }),
};

export function version1({ client, directory, worktree }: Fields): Fields {
  /** By session: its last prompt, whose agent and model a message of ours must keep. */
  const prompts = new Map<string, Fields>();
  /** By session, while its turn lasts: whether a hook gates the end, and whether the model has finished. */
  const turns = new Map<string, { isGated?: boolean; isDone?: boolean }>();
  /** By id: the calls that have been let through and have not ended. */
  const running = new Map<string, { call: Fields; env?: Record<string, string> }>();
  const compacting = new Set<string>();
  const systems = new Map<string, string | undefined>();

  const message = (id: string, text: string): Fields => {
    const { agent, model, system } = prompts.get(id) ?? {};
    const parts = [{ type: "text", text, metadata: { hookspan: shared.token } }];
    return { path: { id }, body: { agent, model, variant: model?.variant, system, parts } };
  };

  const history = async ({ id }: Agent, count?: number): Promise<Fields[]> => {
    // The reply that is about to be written is there already, and empty.
    const query = count ? { limit: count + 2 } : {};
    return (await data(client.session.messages({ path: { id }, query }))).flatMap(messagesOf1);
  };

  const gate: Gate = new Gate(directory, {
    session: (id) => data(client.session.get({ path: { id } })),
    servers: async () => Object.keys(await data(client.mcp.status())),
    history,
    resume: ({ id }, text) => data(client.session.promptAsync(message(id, text))),
    async tell(_, notice) {
      // These have no screen for a toast.
      if (["run", "acp", "serve"].some((word) => process.argv.includes(word))) console.error(notice);
      await client.tui.showToast({
        body: { title: "hookspan", message: notice, variant: "warning", duration: 15_000 },
      });
    },
    async judge(agent, question) {
      const { id } = await data(client.session.create({ body: { parentID: agent.id, title: "A hook's question" } }));
      shared.judges.add(id);
      const timer = setTimeout(() => client.session.abort({ path: { id } }).catch(() => {}), question.milliseconds);
      try {
        const tools = question.tools ? { edit: false, task: false, question: false } : { "*": false };
        const { model } = prompts.get(agent.id) ?? {};
        const body = { model, system: question.system, tools, parts: [{ type: "text", text: question.prompt }] };
        const { info, parts } = await data(client.session.prompt({ path: { id }, body }));
        if (info.error) throw new Error(info.error.data?.message ?? info.error.name);
        return textOf(parts);
      } finally {
        clearTimeout(timer);
        await client.session.delete({ path: { id } });
      }
    },
  });

  const consent = new Consent(gate, client, { directory, worktree });

  /** Throws if a permission hook refuses a call that the user was quicker to approve. */
  const heedRefusal = async (callID: string): Promise<void> => {
    const why = await consent.refusal(callID);
    if (!why) return;
    running.delete(callID);
    throw new Error(why);
  };

  /** Shows the hooks a result, and gives the text for the model if they have changed or added to it. */
  const after = async (id: string, call: Fields, result: Fields): Promise<string | undefined> => {
    running.delete(call.id);
    const { text, context } = await gate.ask(id, "after", () => ({ call, result }));
    return text == null && !context ? undefined : joined(text ?? result.text, context);
  };

  const store = async (part: Fields): Promise<void> => {
    const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`;
    await data(client._client.patch({ url, body: part, headers: { "Content-Type": "application/json" } }));
  };

  /** Changes a stored result, for this request and all later ones. */
  const amend = async (part: Fields, text: string): Promise<void> => {
    part.state[part.state.status === "error" ? "error" : "output"] = text;
    await store(part);
  };

  const addContext = async ({ info, parts }: Fields, text: string): Promise<void> => {
    const last = parts.findLast((part: Fields) => part.type === "tool");
    const { sessionID, id: messageID } = info;
    if (last) await amend(last, joined(last.state.output ?? last.state.error, text));
    else parts.push({ id: "prt_hookspan", sessionID, messageID, type: "text", text, synthetic: true });
  };

  /** The sessions that have made a request in this process. */
  const continued = new Set<string>();

  /** A call that fails or is interrupted gets no hook of its own, so it is shown to the hooks before anything is sent on. */
  const showFailures = async (id: string, messages: Fields[]): Promise<void> => {
    // An earlier process may have ended between a reply's calls and the next request.
    const unsent = continued.has(id) ? undefined : messages.findLast(({ info }) => info.role === "assistant");
    continued.add(id);
    const parts: Fields[] = messages.flatMap((one) => one.parts);
    for (const part of parts.filter((one) => one.type === "tool" && one.state.status === "error")) {
      const { state, callID } = part;
      const call = { id: callID, name: part.tool, input: state.input };
      const partial = partialOutput(state);
      if (partial !== undefined && !state.metadata.hookspan) {
        const output = (await after(id, call, { text: partial })) ?? partial;
        state.metadata = { ...state.metadata, output, hookspan: true };
        await store(part);
      } else if (running.has(callID) || (part.messageID === unsent?.info.id && !NOT_RUN.test(state.error))) {
        const text = await after(id, running.get(callID)?.call ?? call, { text: state.error, is_error: true });
        if (text) await amend(part, text);
      }
    }
  };

  /**
   * Version 1 has no hook at the end of a turn. Its clients wait for the status `idle`, and a plugin sees that
   * object first: so the session stays `busy` while the hooks run, and then goes on or is let go.
   */
  const stop = async (id: string, status: Fields): Promise<void> => {
    const turn = turns.get(id);
    turns.delete(id);
    if (!turn?.isDone || shared.halts.has(id)) return;
    const answers = shared.stops.get(status) ?? [];
    shared.stops.set(status, answers);
    answers.push(gate.ask(id, "stop"));
    // Letting go would end a subagent that still works in the background.
    if (turn.isGated && turns.size === 0) status.type = "busy";
    if (answers.length > 1) return;
    await answers[0];
    const text = joined(...(await Promise.all(answers)).map((answer) => answer.resume));
    if (text)
      await data(client.session.promptAsync(message(id, text))).catch(() => client.session.abort({ path: { id } }));
    else if (status.type === "busy" && !turns.has(id)) await client.session.abort({ path: { id } });
  };

  /** A subagent's end is gated in the call that waits for it. Gives that call's result. */
  const stopSubagent = async (id: string, output: string): Promise<string> => {
    const { resume } = await gate.ask(id, "stop");
    if (!resume) return output;
    const report = textOf((await data(client.session.prompt(message(id, resume)))).parts);
    return await stopSubagent(
      id,
      output.replace(/(?<=<task_result>\n).*(?=\n<\/task_result>)/s, () => report),
    );
  };

  /** A compaction that fails stays on order, and would take the place of every later turn. */
  const cancelCompaction = async (id: string, why: string): Promise<void> => {
    shared.halts.set(id, why);
    const last: Fields[] = await data(client.session.messages({ path: { id }, query: { limit: 4 } }));
    for (const part of last
      .flatMap((one) => one.parts)
      .filter((one) => one.type === "compaction")
      .slice(-1))
      await client._client.delete({ url: `/session/${id}/message/${part.messageID}/part/${part.id}` });
  };

  const subagents = new Set<string>();

  const observe = async (type: string, about: Fields): Promise<void> => {
    const id = about.sessionID;
    if (type === "session.status" && (about.status.type === "idle" || shared.stops.has(about.status))) {
      if (subagents.has(id)) turns.delete(id);
      await stop(id, about.status);
    } else if (type === "message.updated" && about.info.finish) {
      const { sessionID, finish, error, summary, tokens } = about.info;
      const turn = turns.get(sessionID);
      if (turn) turn.isDone = !error && !summary && finish !== "tool-calls";
      await gate.learn(sessionID, { usage: usageOf(tokens) });
    } else if (type === "session.error" && turns.has(id) && about.error?.name !== "ContextOverflowError") {
      const { name, data: { statusCode, message: why } = {} as Fields } = about.error ?? {};
      turns.delete(id);
      gate.failed(id, name === "MessageAbortedError" ? undefined : `${statusCode ?? ""} ${why ?? name}`.trim());
    } else if (type === "session.compacted") {
      gate.report(id, "compacted", async () => {
        const last = await history(await gate.agent(id), 2);
        return { summary: last.findLast((one) => one.role === "assistant")?.text ?? "" };
      });
    } else if (type === "permission.asked") {
      await consent.opened(about);
    } else if (type === "permission.replied") {
      const call = consent.closed(about);
      if (call && about.reply === "reject") running.delete(call);
    }
  };

  return {
    event: ({ event }: Fields) => observe(event.type, event.properties).catch(() => {}),
    dispose: () => gate.close(),

    "chat.message": async ({ sessionID: id }: Fields, { message: info, parts }: Fields) => {
      turns.set(id, {});
      if (parts.some((part: Fields) => part.metadata?.hookspan === shared.token)) return;
      prompts.set(id, info);
      const isTyped = (part: Fields): boolean => part.type === "text" && !part.synthetic;
      const part = (text: string, fields: Fields): Fields => {
        // Parts are sorted by id, and these come after opencode's own.
        const own = `${parts.at(-1)?.id ?? "prt_"}h`;
        return { id: own, sessionID: id, messageID: info.id, type: "text", text, ...fields };
      };
      const { subagent } = await gate.agent(id).catch(() => ({ subagent: undefined }));
      if (subagent !== undefined) subagents.add(id);
      await gate.learn(id, {
        model: info.model.modelID,
        provider: info.model.providerID,
        subagent: subagent && info.agent,
        role: info.agent,
      });
      // A command that is marked `subtask` has its text in a part of that type.
      const subtask = parts.find((one: Fields) => one.type === "subtask");
      const answer = await gate.prompt(id, info, joined(subtask?.prompt, textOf(parts.filter(isTyped))));
      if (answer.block) return void parts.splice(0, parts.length, part(BLOCKED, { ignored: true }));
      if (answer.drops_files) parts.splice(0, parts.length, ...(subtask ? [subtask] : parts.filter(isTyped)));
      if (answer.text != null) {
        const kept = parts.filter((one: Fields) => !isTyped(one));
        if (subtask) subtask.prompt = answer.text;
        const typed = subtask ? [] : [{ ...(parts.find(isTyped) ?? part("", {})), text: answer.text }];
        parts.splice(0, parts.length, ...typed, ...kept);
      }
      if (answer.context) parts.push(part(answer.context, { synthetic: true }));
    },

    "experimental.chat.messages.transform": async (_: Fields, { messages }: Fields) => {
      const id = messages.at(-1)?.info.sessionID;
      if (!id) return;
      await showFailures(id, messages);
      if (compacting.delete(id) || shared.halts.has(id)) return;
      const { context, system, gates_stop, wants_history } = await gate.ask(id, "request");
      turns.set(id, { isGated: gates_stop });
      systems.set(id, system);
      if (context) await addContext(messages.at(-1), context);
      if (wants_history) await revise(gate, id, messages, FORM_1);
    },

    "experimental.chat.system.transform": async ({ sessionID }: Fields, { system }: Fields) => {
      const added = systems.get(sessionID);
      if (added) system.push(added);
    },

    // An error thrown here ends the turn, and the user is shown its text.
    "chat.params": async ({ sessionID }: Fields) => heedHalt(sessionID),

    "tool.execute.before": async ({ tool, sessionID, callID }: Fields, { args }: Fields) => {
      // It stands for a call of a tool that is not there.
      if (tool === "invalid") return;
      const call = { id: callID, name: tool, input: args };
      const { input, env, hears_dialogs } = await gate.before(sessionID, call);
      // The tool keeps the object that it was given.
      for (const key of input ? Object.keys(args) : []) delete args[key];
      Object.assign(args, input);
      if (hears_dialogs) await consent.before(sessionID, prompts.get(sessionID)?.agent, call);
      running.set(callID, { call, env });
    },

    "shell.env": async ({ callID }: Fields, { env }: Fields) => {
      // This comes between the dialog and the command.
      await heedRefusal(callID);
      Object.assign(env, running.get(callID)?.env);
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }: Fields, output: Fields) => {
      if (tool === "invalid" || !output) return;
      await heedRefusal(callID);
      const call = { id: callID, name: tool, input: args };
      if (tool === "task" && output.output.includes('state="completed"')) {
        output.output = await stopSubagent(output.metadata.sessionId, output.output);
      }
      // An MCP tool's result is still as its server gave it.
      const blocks: Fields[] | undefined = output.output === undefined ? output.content : undefined;
      const said = (block: Fields): string | undefined => block.text ?? block.resource?.text;
      const shown = blocks ? joined(...blocks.map(said)) : output.output;
      const text = await after(sessionID, call, { text: shown, exit_code: output.metadata?.exit ?? undefined });
      if (text === undefined) return;
      const content = [{ type: "text", text }, ...(blocks ?? []).filter((block) => said(block) === undefined)];
      Object.assign(output, blocks ? { content, structuredContent: undefined } : { output: text });
    },

    "experimental.session.compacting": async ({ sessionID: id }: Fields, output: Fields) => {
      compacting.add(id);
      // A halt was for the turn that is over.
      if (!turns.has(id) && !shared.seen.has(output)) shared.halts.delete(id);
      shared.seen.add(output);
      const { block, context } = await gate.ask(id, "compacting");
      if (block) await cancelCompaction(id, block);
      if (context) output.context.push(context);
    },
  };
}
