// hookspan shim: passes opencode's events to `hookspan hook`. Written by hookspan; do not edit.
//
// opencode carries on without a plugin that fails to load. So this file needs no package, and nothing
// in it can throw before its hooks are in place.
import { pluginManifest, readManifest, type Untyped } from "../../module/link.ts";
import { version1 } from "./shim/version1.ts";
import { version2 } from "./shim/version2.ts";

/** A name that no other shim in this opencode has. */
function shimName(): string {
  const packed = pluginManifest();
  if (packed) return `plugin.${readManifest(packed).name}`;
  return /hookspan\.(user|local)\.ts/.exec(import.meta.url)?.[1] ?? "project";
}

export default {
  id: `hookspan.${shimName()}`,
  server: async (input: Untyped): Promise<unknown> => version1(input),
  // Version 1 calls this too, with a context that has no tools.
  setup: async (ctx: Untyped): Promise<unknown> => (ctx.tool?.hook ? await version2(ctx) : undefined),
};
