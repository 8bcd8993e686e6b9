// Answers imports of omp's own packages, which are not installed beside the modules.
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { logger } from "./api.ts";
import { assemble, type Fields, missing, PACKAGES } from "./members.ts";
import { Type, zod } from "./schema.ts";

const isFor =
  (tool: string) =>
  (event: Fields): boolean =>
    event.toolName === tool;

const STAND_INS = assemble("package", {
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
  const exports: Fields = {};
  for (const [, names = ""] of source.matchAll(NAME_LIST)) {
    for (const name of names.match(/[\w$]+/g) ?? []) exports[name] = missing(`\`${name}\``);
  }
  Object.assign(exports, STAND_INS, { default: STAND_INS });
  Bun.plugin({
    name: "omp's packages",
    setup(build): void {
      for (const name of packages) build.module(name, () => ({ loader: "object", exports }));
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
