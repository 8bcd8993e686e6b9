// Holds omp modules for one agent process, and answers the engine on a Unix socket.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { makeContext, makePi, textOf } from "./api.ts";
import { type Call, call, changedVariables, encode, messageOf } from "./call.ts";
import { backlog } from "./deeds.ts";
import { Line } from "./line.ts";
import { type Fields, isLacking } from "./members.ts";
import { providePackages, sourceOf } from "./packages.ts";
import { jsonSchema, parsedInput } from "./schema.ts";
import { INHERITED, type Module, type Session, state } from "./state.ts";

type Start = { socket: string; project: string; session: Session; modules: { path: string }[] };
type Position = { file: string; line: number };
type Request = Call & { op: string; module: number; handler: number; name: string; input: unknown };

/** Names the module that is loading, for the engine to report if it never ends. */
const LOADING = join(import.meta.dir, "loading");

const start: Start = JSON.parse(readFileSync("start.json", "utf8"));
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
  const module: Module = { path, handlers: [], tools: [] };
  writeFileSync(LOADING, path);
  const variables = encode(changedVariables());
  try {
    const exported = (await import(path)).default;
    const factory = exported?.__esModule && typeof exported !== "function" ? exported.default : exported;
    if (typeof factory !== "function") throw new Error("its default export is not a function");
    await factory(makePi(module));
  } catch (error) {
    const why = explain(error, path);
    return { path, handlers: [], tools: [], ...(isLacking(error) ? { broken: why } : { error: why }) };
  } finally {
    rmSync(LOADING, { force: true });
  }
  // Variables travel with the answer to an event, so a module that sets some needs a handler.
  if (encode(changedVariables()) !== variables) module.handlers.push({ event: "session_start", run: () => {} });
  return module;
}

async function loadAll(): Promise<Module[]> {
  process.chdir(start.project);
  process.env.PWD = start.project;
  INHERITED.PWD = start.project;
  state.session = start.session;
  const paths = start.modules.map(({ path }) => path);
  providePackages(paths.map(sourceOf).join("\n"));
  for (const path of paths) state.modules.push(await load(path));
  state.loading = false;
  return state.modules;
}

async function useTool(module: Module | undefined, { name, input, session }: Request, line: Line): Promise<Fields> {
  try {
    const tool = module?.tools.findLast((tool) => tool.name === name);
    if (!tool) throw new Error(`there is no tool ${name}`);
    const stop = new AbortController();
    const { signal } = stop;
    line.onClose = () => stop.abort();
    const [id, ctx] = [crypto.randomUUID(), makeContext(session, backlog, signal)];
    const result = (await tool.execute(id, parsedInput(tool.parameters, input), signal, () => {}, ctx)) as Fields;
    const blocks: Fields[] = Array.isArray(result.content) ? result.content : [];
    const pictures = blocks.filter((block) => block?.type === "image");
    const images = pictures.map(({ mimeType, data }) => ({ media_type: `${mimeType}`, data: `${data}` }));
    return { text: textOf(result.content), is_error: result.isError === true, images };
  } catch (error) {
    return { text: messageOf(error), is_error: true };
  }
}

function describe({ handlers, tools, error, broken }: Module): Fields {
  return {
    handlers: handlers.map(({ event }) => event),
    tools: tools.map(({ name, description, parameters }) => ({
      name: `${name}`,
      description: `${description ?? ""}`,
      schema: jsonSchema(parameters),
    })),
    error,
    broken,
  };
}

async function answer(request: Request, line: Line): Promise<Fields> {
  const modules = await loaded;
  if (request.op === "describe") return { modules: modules.map(describe) };
  if (request.op === "tool") return await useTool(modules[request.module], request, line);
  const handler = modules[request.module]?.handlers[request.handler];
  if (!handler) throw new Error("there is no such handler");
  const registrations = state.registrations;
  const report = await call(handler.run, request, line);
  return registrations === state.registrations ? report : { ...report, describe_again: true };
}

function serve(message: Fields, line: Line): void {
  if (message.op === "quit") {
    rmSync(start.socket, { force: true });
    line.end("{}", () => exit(0));
    return;
  }
  answer(message as Request, line)
    .then(encode)
    .catch((error) => encode({ broken: `the worker of omp's modules failed: ${messageOf(error)}` }))
    .then((text) => {
      line.onClose = undefined;
      line.send(text);
    });
}

const loaded: Promise<Module[]> = new Promise<void>((listening) => {
  createServer((socket) => new Line(socket, serve)).listen(start.socket, listening);
}).then(loadAll);
