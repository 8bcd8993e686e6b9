// The `hookspan hook` child, and the answers that stand in for its own when it gives none.
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { type Agent, type Answer, attempt, describe, type Fields, type Omp, shared } from "./common.ts";
import { serve } from "./services.ts";

const wellFormed = (_key: string, value: Omp): unknown =>
  typeof value === "string" ? (value as Omp).toWellFormed() : value;

/** The `hookspan hook` child of one manifest, started again whenever it is needed and gone. */
export class Bridge {
  readonly agents = new Map<string, Agent>();
  private child?: ChildProcess;
  private waiting = new Map<number, (line: Fields) => void>();
  private count = 0;

  constructor(
    private readonly manifest: string,
    private readonly project: string,
  ) {}

  send(message: Fields): Promise<Answer> {
    return new Promise((answer, fail) => {
      const id = ++this.count;
      const line = JSON.stringify({ id, message }, wellFormed);
      this.child ??= this.start();
      this.waiting.set(id, (got) => (got.answer ? answer(got.answer) : fail(got.error ?? "its answer is empty")));
      this.child.stdin?.write(`${line}\n`);
    });
  }

  private start(): ChildProcess {
    const program = process.env.HOOKSPAN_BIN || "hookspan";
    const args = ["hook", "--host", "omp", "--manifest", this.manifest, "--project", this.project];
    const child: Omp = spawn(program, args, { env: process.env });
    const waiting = new Map<number, (line: Fields) => void>();
    this.waiting = waiting;
    let complaint = "";
    const end = (cause: string): void => {
      if (this.child === child) this.child = undefined;
      child.stdin?.end();
      for (const settle of waiting.values()) settle({ error: `${program} ${cause}` });
      waiting.clear();
    };
    child.on("error", (error: Error) => end(`cannot start (${error.message})`));
    child.on("exit", (code: number | null, signal: string) => {
      if (this.child === child) this.child = undefined;
      // Its last lines may still be in the pipes.
      setTimeout(() => end(`ended with ${code ?? signal} ${complaint}`.trim()), 50);
    });
    child.stdin?.on("error", () => {});
    child.stderr?.on("data", (chunk: unknown) => {
      complaint = `${complaint}${chunk}`.slice(-500);
    });
    if (child.stdout) {
      createInterface({ input: child.stdout }).on("line", (text: string) => {
        // A wrapper script may print a line of its own, but a broken answer leaves a gate waiting.
        if (!text.startsWith("{")) return;
        const line: Fields | undefined = attempt(() => JSON.parse(text));
        if (!line) return end("wrote a line that is not JSON");
        waiting.get(line.id)?.(line);
        waiting.delete(line.id);
        const wish = line.request ?? line.notice;
        if (!wish) return;
        const reply = (fields: Fields): void => {
          if (!line.request) return;
          child.stdin.write(`${JSON.stringify({ ask: line.ask, ...fields }, wellFormed)}\n`);
        };
        serve(wish, this)
          .then((value) => reply({ reply: value ?? null }))
          .catch((error) => attempt(() => reply({ error: describe(error) })));
      });
    }
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle?.unref?.();
    return child;
  }
}

/** This file's path, in which omp has resolved every link. */
const ownFile = (): string => fileURLToPath(import.meta.url.replace(/\?[^/]*$/, ""));

/** The bridge of the manifest that belongs to this file, by its name and place. */
export function ownBridge(cwd: string): Bridge {
  const file = ownFile();
  const running = shared.bridges.get(file);
  if (running) return running;
  const scope = /\.(user|local)\.ts$/.exec(basename(file))?.[1];
  const real = (path: string): string => attempt(() => realpathSync(path)) ?? path;
  // `.omp` may be a link, so the project is not always above this file.
  const loadsThis = (folder: string): boolean => real(join(folder, ".omp/hooks/pre", basename(file))) === file;
  const project = [cwd, process.cwd()].find(loadsThis) ?? resolve(dirname(file), "../../..");
  const root = scope === "user" ? homedir() : real(project);
  const bridge = new Bridge(join(root, ".hookspan", scope ? `omp.${scope}.json` : "omp.json"), real(cwd));
  shared.bridges.set(file, bridge);
  return bridge;
}

/** The answer when the bridge gives none: gates close, and the rest goes on with a warning. */
export function unavailable(type: string, error: unknown, { warned }: Agent): Answer {
  const once = (notice: string): Answer => {
    const notices = warned.has(notice) ? [] : [notice];
    warned.add(notice);
    return { notices };
  };
  // The next session would not load this file either.
  if (!existsSync(ownFile())) return once(`hookspan's hooks no longer run: ${ownFile()} has been removed.`);
  const cause =
    `it cannot run your hooks: ${describe(error)}. Install hookspan on PATH, or start omp with HOOKSPAN_BIN ` +
    `set to it. To go on without these hooks, start omp with HOOKSPAN_OFF=1, or delete ${ownFile()}.`;
  const reason = `hookspan blocked this because ${cause}`;
  if (type === "tool_call") return { result: { block: true, reason } };
  if (type === "tool_approval_requested") return { refuse: reason };
  if (type === "input") return { result: { handled: true }, notices: [reason] };
  if (type === "before_agent_start") return { abort: true, notices: [reason] };
  if (type === "tool_result") {
    const text = `hookspan withheld this result because ${cause}`;
    return { result: { content: [{ type: "text", text }], details: {}, isError: true } };
  }
  return once(`hookspan warns that ${cause}`);
}
