// The link to the bridge, and the answers that stand in for its own when it gives none.
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { attempt, cannotRun, Link, ownFile, pluginManifest } from "../../../../module/link.ts";
import { type Agent, type Answer, type Bridge, shared } from "./common.ts";
import { serve } from "./services.ts";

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
  const manifest = pluginManifest() ?? join(root, ".hookspan", scope ? `omp.${scope}.json` : "omp.json");
  const agents = new Map<string, Agent>();
  const bridge = { link: new Link<Answer>("omp", manifest, real(cwd), (wish) => serve(wish, agents)), agents };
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
  const cause = cannotRun("omp", error);
  const reason = `hookspan blocked this because ${cause}`;
  if (type === "tool_call") return { result: { block: true, reason } };
  if (type === "tool_approval_requested") return { refuse: reason };
  if (type === "input" || type === "submit") return { result: { handled: true }, notices: [reason] };
  if (type === "before_agent_start") return { abort: true, notices: [reason] };
  const text = `hookspan withheld this result because ${cause}`;
  if (type === "tool_result") return { result: { content: [{ type: "text", text }], details: {}, isError: true } };
  if (type === "late_output") return { result: { text } };
  return once(`hookspan warns that ${cause}`);
}
