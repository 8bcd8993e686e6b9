// Predicts what opencode's permission rules will say about a call.
import { dirname, join, relative, resolve } from "node:path";
import type { Fields } from "../../../module/link.ts";

/** One of an agent's rules, as version 1 spells it. The last one that fits decides. */
export type Rule = { permission: string; pattern: string; action: string };
/** One thing that a tool needs permission for. */
export type Need = { permission: string; pattern: string };
/** The folder in which opencode has started, and the top of its repository. */
export type Place = { directory: string; worktree: string };

function fits(text: string, wildcard: string): boolean {
  const escaped = wildcard.replace(/[\\^$.+|(){}[\]]/g, "\\$&").replaceAll("?", ".");
  // `git *` also stands for a bare `git`.
  const source = escaped.replace(/ \*$/, "( *)?").replaceAll("*", ".*");
  return new RegExp(`^${source}$`, "s").test(text);
}

const ruleFor = ({ permission, pattern }: Need, rules: Rule[]): Rule | undefined =>
  rules.findLast((rule) => fits(permission, rule.permission) && fits(pattern, rule.pattern));

export const actionFor = (need: Need, rules: Rule[]): string => ruleFor(need, rules)?.action ?? "ask";

/** Whether only opencode's own rules allow this, and none that the user has written. */
export function isAllowedByDefault(need: Need, rules: Rule[], agent: string | undefined): boolean {
  const rule = ruleFor(need, rules);
  // The explorer comes with a rule of its own for each of its tools.
  const explorers = agent === "explore" ? rules.find((one) => one.permission === need.permission) : undefined;
  return rule?.action === "allow" && (rule === rules[0] || rule === explorers);
}

/** The input field that holds the pattern, for the tools of version 1 that take no file. */
const SUBJECTS: Record<string, string> = {
  glob: "pattern",
  grep: "pattern",
  webfetch: "url",
  websearch: "query",
  task: "subagent_type",
  skill: "name",
};

/** What version 1 will check for a call. A command is split roughly, and its paths are not looked at. */
export function needsOf(tool: string, input: Fields, place: Place): Need[] {
  const needs = (permission: string, patterns: string[]): Need[] =>
    patterns.map((pattern) => ({ permission, pattern }));
  const absolute = (path: string): string => resolve(place.directory, path);
  const outside = (folders: string[]): Need[] => {
    const tops = [place.directory, place.worktree].filter((top) => top !== "/");
    const isOutside = (folder: string): boolean => tops.every((top) => /^\.\.($|\/)/.test(relative(top, folder)));
    return needs(
      "external_directory",
      folders.filter(isOutside).map((folder) => join(folder, "*")),
    );
  };
  const files = (permission: string, paths: string[]): Need[] => {
    const patterns = paths.map((path) => relative(place.worktree, absolute(path)));
    const folders = paths.map(absolute).map((path) => (path === place.directory ? path : dirname(path)));
    return [...outside(folders), ...needs(permission, patterns)];
  };
  if (tool === "question" || tool === "plan_exit") return [];
  if (tool === "read") return files("read", [input.filePath]);
  if (tool === "edit" || tool === "write") return files("edit", [input.filePath]);
  if (tool === "apply_patch") {
    const headers: string[] = input.patchText.match(/(?<=^\*\*\* (?:\w+ File|Move to):).*/gm) ?? [];
    return files(
      "edit",
      headers.map((path) => path.trim()),
    );
  }
  if (tool === "bash") {
    const commands: string[] = input.command.split(/[;|\n`()]|(?<![<>])&(?!>)/).map((part: string) => part.trim());
    return needs(
      "bash",
      commands.filter((command) => command && !/^cd( |$)/.test(command)),
    );
  }
  if (tool.includes("_mcp_resource")) return needs("read", [`mcp:${input.server ?? "*"}:${input.uri ?? "*"}`]);
  const searched = ["glob", "grep"].includes(tool) && input.path ? [absolute(input.path)] : [];
  return [...outside(searched), ...needs(tool, [input[SUBJECTS[tool] ?? ""] ?? "*"])];
}
