// A shim's link to its `hookspan hook` child. `docs/architecture.md` has the protocol.
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

// biome-ignore lint/suspicious/noExplicitAny: the agent's own types are not installed where this runs
export type Untyped = any;
export type Fields = Record<string, Untyped>;

export const describe = (error: unknown): string => (error instanceof Error ? error.message : `${error}`);

export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

const wellFormed = (_key: string, value: Untyped): unknown =>
  typeof value === "string" ? (value as Untyped).toWellFormed() : value;

/** The `hookspan hook` child of one manifest, started again whenever it is needed and gone. */
export class Link<Answer> {
  private child?: ChildProcess;
  private waiting = new Map<number, (line: Fields) => void>();
  private count = 0;

  constructor(
    private readonly host: string,
    private readonly manifest: string,
    private readonly project: string,
    private readonly serve: (wish: Fields) => Promise<unknown>,
    /** Whether the child must survive the end of the agent's process group, to report the session's end. */
    private readonly outlives = false,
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

  /** Lets the child finish what it has been sent, and exit. */
  close(): void {
    this.child?.stdin?.end();
    this.child = undefined;
  }

  private start(): ChildProcess {
    const program = process.env.HOOKSPAN_BIN || ownBinary(this.manifest) || "hookspan";
    const args = ["hook", "--host", this.host, "--manifest", this.manifest, "--project", this.project];
    const child: Untyped = spawn(program, args, { env: process.env, detached: this.outlives });
    const waiting = new Map<number, (line: Fields) => void>();
    this.waiting = waiting;
    let complaint = "";
    const end = (cause: string): void => {
      if (this.child === child) this.child = undefined;
      child.stdin?.end();
      for (const settle of waiting.values()) settle({ error: `${program} ${cause}` });
      waiting.clear();
    };
    child.on("error", (error: Error) => end(`cannot start (${error.message}). ${installHint(this.manifest)}`));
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
        // A wrapper script may print words of its own, but a broken answer leaves a gate waiting.
        const start = text.indexOf('{"');
        if (start < 0 && !text.startsWith("{")) return;
        const line: Fields | undefined = attempt(() => JSON.parse(text.slice(Math.max(start, 0))));
        if (!line) return end("wrote a line that is not JSON");
        waiting.get(line.id)?.(line);
        waiting.delete(line.id);
        const wish = line.request ?? line.notice;
        if (!wish) return;
        const reply = (fields: Fields): void => {
          if (!line.request) return;
          child.stdin.write(`${JSON.stringify({ ask: line.ask, ...fields }, wellFormed)}\n`);
        };
        this.serve(wish)
          .then((value) => reply({ reply: value ?? null }))
          .catch((error) => attempt(() => reply({ error: describe(error) })));
      });
    }
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle?.unref?.();
    return child;
  }
}

/** The binary that a project has installed. The bridges of the user and of a plugin take none from there. */
function ownBinary(manifest: string): string | undefined {
  if (/\.(user|plugin)\.json$/.test(manifest)) return undefined;
  const project = dirname(dirname(manifest));
  const packages = attempt(() => dirname(realpathSync(`${project}/node_modules/hookspan`)));
  const ofNpm = packages && `${packages}/@hookspan/${process.platform}-${process.arch}/hookspan`;
  return [`${project}/.venv/bin/hookspan`, ofNpm].find((file) => file && existsSync(file));
}

/** This file's path, in which the agent has resolved every link. */
export function ownFile(): string {
  return fileURLToPath(import.meta.url.replace(/\?[^/]*$/, ""));
}

// A shim may call these while it loads, before this file's constants are set. So they are declared as functions.
/** The manifest beside this file, if it is part of a packed plugin. */
export function pluginManifest(): string | undefined {
  return ownFile().endsWith(".plugin.ts") ? ownFile().replace(/ts$/, "json") : undefined;
}

export function readManifest(file: string): Fields {
  return attempt(() => JSON.parse(readFileSync(file, "utf8"))) ?? {};
}

const installHint = (manifest: string): string =>
  readManifest(manifest).install_hint ??
  "Install it with `npm install --global hookspan` or `uv tool install hookspan`.";

/** Why a gate is closed when the bridge gives no answer, and the ways out. */
export const cannotRun = (agent: string, error: unknown): string =>
  `it cannot run your hooks: ${describe(error).replace(/\.$/, "")}. hookspan must be on PATH` +
  `${pluginManifest() ? "" : " or in the project"}, or be named in HOOKSPAN_BIN. To go on without these hooks, ` +
  `start ${agent} with HOOKSPAN_OFF=1, or ${pluginManifest() ? "uninstall the plugin of" : "delete"} ${ownFile()}.`;
