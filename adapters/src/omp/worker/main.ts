// Holds omp modules for one agent process, and answers the engine on a Unix socket.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { backlog, INHERITED, type Module, makeContext, makePi, type Session, state, textOf } from "./api.ts";
import { type Call, call, changedVariables, encode, messageOf } from "./call.ts";
import type { Fields } from "./members.ts";
import { providePackages, sourceOf } from "./packages.ts";
import { jsonSchema, parsedInput } from "./schema.ts";

type Start = { socket: string; project: string; session: Session; modules: { path: string }[] };
type Position = { file: string; line: number };
type Request = Call & { op: string; module: number; handler: number; name: string; input: unknown };

const OPENS_DIALOG = /\b(confirm|select|input|editor|custom|askDialog)(\?\.)?\(/;

const start: Start = JSON.parse(readFileSync("start.json", "utf8"));
/** The text behind each module. */
const sources: string[] = [];
const exit = process.exit.bind(process);

// No module may take the others down: `exit` throws, as in omp, and stray errors are reported.
process.exit = (code?: unknown): never => {
  throw new Error(`the module called process.exit(${code ?? ""})`);
};
for (const mishap of ["unhandledRejection", "uncaughtException"]) {
  process.on(mishap, (error: unknown) => {
    console.error(error);
    backlog.notices.push(`An omp module left an error unhandled: ${messageOf(error)}`);
  });
}

/** Where the import is that Bun could not resolve. */
function importedAt({ referrer, specifier }: Fields): Position | undefined {
  if (typeof referrer !== "string" || !existsSync(referrer)) return undefined;
  const names = (text: string): boolean => text.replaceAll("'", '"').includes(`"${specifier}"`);
  return { file: referrer, line: Math.max(readFileSync(referrer, "utf8").split("\n").findIndex(names), 0) + 1 };
}

/** Why a module did not load, with the file and line where Bun knows them. */
function explain(failure: unknown, path: string): string {
  const error = (failure instanceof AggregateError ? failure.errors[0] : failure) as Fields | undefined;
  const position = (error?.position as Position | undefined) ?? importedAt(error ?? {});
  const frames = [...`${error?.stack}`.matchAll(/(?:\(|at )(\/.+?:\d+):\d+\)?$/gm)].map((frame) => frame[1]);
  const place = position ? `${position.file}:${position.line}` : frames.find((at) => !at?.startsWith(import.meta.dir));
  return `${place ?? path}: ${error?.message ?? String(failure)}`;
}

async function load(path: string): Promise<Module> {
  const module: Module = { handlers: [], tools: [], error: null };
  const variables = encode(changedVariables());
  try {
    const exported = (await import(path)).default;
    const factory = typeof exported === "function" ? exported : exported?.default;
    if (typeof factory !== "function") throw new Error("its default export is not a function");
    await factory(makePi(module));
  } catch (error) {
    return { handlers: [], tools: [], error: explain(error, path) };
  }
  // Variables travel with the answer to an event, so a module that sets some needs a handler.
  if (encode(changedVariables()) !== variables) module.handlers.push({ event: "session_start", run: () => {} });
  return module;
}

async function loadAll(): Promise<Module[]> {
  process.chdir(start.project);
  process.env.PWD = start.project;
  INHERITED.PWD = start.project;
  state.cwd = start.session.cwd;
  const paths = start.modules.map(({ path }) => path);
  sources.push(...paths.map(sourceOf));
  providePackages(sources.join("\n"));
  const modules: Module[] = [];
  for (const path of paths) modules.push(await load(path));
  state.loading = false;
  return modules;
}

async function useTool(module: Module | undefined, { name, input, session }: Request): Promise<Fields> {
  try {
    const tool = module?.tools.findLast((tool) => tool.name === name);
    if (!tool) throw new Error(`there is no tool ${name}`);
    const { signal } = new AbortController();
    const [id, ctx] = [crypto.randomUUID(), makeContext(session, false, signal)];
    const result = (await tool.execute(id, parsedInput(tool.parameters, input), signal, () => {}, ctx)) as Fields;
    return { text: textOf(result.content), is_error: result.isError === true };
  } catch (error) {
    return { text: messageOf(error), is_error: true };
  }
}

function describe({ handlers, tools, error }: Module): Fields {
  return {
    handlers: handlers.map(({ event }) => event),
    tools: tools.map(({ name, description, parameters }) => ({
      name: `${name}`,
      description: `${description ?? ""}`,
      schema: jsonSchema(parameters),
    })),
    error,
  };
}

async function answer(request: Request): Promise<Fields> {
  const modules = await loaded;
  if (request.op === "describe") return { modules: modules.map(describe) };
  if (request.op === "tool") return await useTool(modules[request.module], request);
  const handler = modules[request.module]?.handlers[request.handler];
  if (!handler) throw new Error("there is no such handler");
  const registrations = state.registrations;
  const report = await call(handler.run, request, OPENS_DIALOG.test(sources[request.module] ?? ""));
  return registrations === state.registrations ? report : { ...report, describe_again: true };
}

function serve(socket: Socket): void {
  let pending = "";
  const reply = (line: string): void => {
    const request: Request = JSON.parse(line);
    if (request.op === "quit") {
      rmSync(start.socket, { force: true });
      socket.end("{}\n", () => exit(0));
      return;
    }
    answer(request)
      .then(encode)
      .catch((error) => encode({ error: messageOf(error) }))
      .then((text) => socket.write(`${text}\n`));
  };
  socket.setEncoding("utf8").on("error", () => {});
  socket.on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = pending + lines[0];
    pending = lines.pop() ?? "";
    lines.forEach(reply);
  });
}

const loaded: Promise<Module[]> = new Promise<void>((listening) => {
  createServer(serve).listen(start.socket, listening);
}).then(loadAll);
