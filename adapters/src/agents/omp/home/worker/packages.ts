// Answers imports of omp's own packages, which are not installed beside the modules.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { logger } from "./api.ts";
import { assemble, type Fields, missing, PACKAGES, partOf } from "./members.ts";
import { Type, zod } from "./schema.ts";
import { state } from "./state.ts";

const isFor =
  (tool: string) =>
  (event: Fields): boolean =>
    event.toolName === tool;

function getAgentDir(): string {
  const { OMP_PROFILE, PI_PROFILE, PI_CONFIG_DIR, PI_CODING_AGENT_DIR } = process.env;
  const [root, profile] = [join(homedir(), PI_CONFIG_DIR || ".omp"), (OMP_PROFILE ?? PI_PROFILE)?.trim()];
  if (profile && profile !== "default") return join(root, "profiles", profile, "agent");
  return PI_CODING_AGENT_DIR ? resolve(PI_CODING_AGENT_DIR) : join(root, "agent");
}

/** Stands for all of omp's terminal library. That only draws, so any use of it does nothing. */
const DRAWS_NOTHING: object = new Proxy(Object.bind(null), {
  get(_, key): unknown {
    if (key === Symbol.toPrimitive) return (): string => "";
    return typeof key === "symbol" || key === "then" ? undefined : key === "prototype" ? {} : DRAWS_NOTHING;
  },
  apply: () => DRAWS_NOTHING,
  construct: () => DRAWS_NOTHING,
});

const STAND_INS = assemble("package", {
  getAgentDir,
  getProjectDir: (): string => state.session.cwd,
  Type,
  StringEnum: (values: string[], options?: Fields): Fields => ({ type: "string", enum: values, ...options }),
  z: zod,
  logger,
  defineTool: (tool: unknown): unknown => tool,
  isToolCallEventType: (tool: string, event: Fields): boolean => isFor(tool)(event),
  isBashToolResult: isFor("bash"),
  isReadToolResult: isFor("read"),
  isEditToolResult: isFor("edit"),
  isWriteToolResult: isFor("write"),
  isGrepToolResult: isFor("grep"),
});

const SPECIFIER = /(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']/g;
const NAMESPACE = /(?:\*\s*as\s+([\w$]+)|([\w$]+)\s*=\s*(?:await\s+import|require)\s*\()/g;
const NAME_LIST = /\b(?:import|export|const)\s[^;{}]*?\{([^{}]*)\}/g;

/** The text of a module and of all that it imports by relative path. */
export function sourceOf(module: string): string {
  const files = new Set([module]);
  const texts: string[] = [];
  for (const file of files) {
    try {
      const text = readFileSync(file, "utf8");
      texts.push(text);
      for (const [, specifier = ""] of text.matchAll(SPECIFIER)) {
        if (specifier.startsWith(".")) files.add(resolved(specifier, file));
      }
    } catch {
      // Loading the module reports what cannot be read.
    }
  }
  return texts.join("\n");
}

/**
 * Provides every one of omp's packages that `source` names. One unknown import would keep a whole
 * module from loading, so each imported name is exported, and the unknown ones throw when used.
 */
export function providePackages(source: string): void {
  const specifiers = [...source.matchAll(SPECIFIER)].map(([, specifier = ""]) => specifier);
  const packages = new Set(specifiers.filter((specifier) => PACKAGES.some((start) => specifier.startsWith(start))));
  const names = [...source.matchAll(NAME_LIST)].flatMap(([, list = ""]) => [...(list.match(/[\w$]+/g) ?? [])]);
  const namespaces = new Set([...source.matchAll(NAMESPACE)].map(([, starred, bound]) => starred ?? bound));
  for (const [, owner, name = ""] of source.matchAll(/([\w$]+)\??\.([\w$]+)/g)) {
    if (namespaces.has(owner)) names.push(name);
  }
  const exportsOf = (library: string): Fields => {
    const draws = library.endsWith("pi-tui");
    const lacked = names.filter((name) => name !== "then");
    const stubs = lacked.map((name) => [name, draws ? DRAWS_NOTHING : missing(`\`${name}\``)]);
    return { ...Object.fromEntries(stubs), ...STAND_INS, default: draws ? DRAWS_NOTHING : partOf(library, STAND_INS) };
  };
  Bun.plugin({
    name: "omp's packages",
    setup(build): void {
      for (const name of packages) build.module(name, () => ({ loader: "object", exports: exportsOf(name) }));
    },
  });
}

function resolved(specifier: string, from: string): string {
  try {
    return Bun.resolveSync(specifier, dirname(from));
  } catch {
    return from;
  }
}
