// An isolated subagent loads the hooks of its own checkout, which may lack a shim that git ignores.
import { basename } from "node:path";
import { ownFile, pluginManifest } from "../../../../module/link.ts";
import { type Agent, type Omp, setting, shared } from "./common.ts";

/** Names this file among omp's extensions until omp quits, so that every subagent loads it. */
export function passOnToCheckouts(pi: Omp): void {
  if (!setting(pi, "task.isolation.enabled") || pluginManifest()) return;
  const listed: string[] = setting(pi, "extensions") ?? [];
  if (!listed.includes(ownFile())) pi.pi.settings.override("extensions", [...listed, ownFile()]);
}

/** Whether the session's checkout has its own copy of this file, which omp loads first. */
export function hasOwnCopy(agent: Agent): boolean {
  // Every plugin's shim has the same name.
  if (pluginManifest()) return false;
  if (shared.bridges.size < 2 || agent.isSpare) return agent.isSpare === true;
  const id: string = agent.ctx.sessionManager.getSessionId();
  const isCopy = (file: string): boolean => file !== ownFile() && basename(file) === basename(ownFile());
  // A session that this file already serves stays with it.
  agent.isSpare = !agent.known && [...shared.bridges].some(([file, bridge]) => isCopy(file) && bridge.agents.has(id));
  return agent.isSpare;
}
