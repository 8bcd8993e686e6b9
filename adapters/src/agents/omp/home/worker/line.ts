// One connection to the engine. It carries the engine's requests, and the questions of a running handler.
import { existsSync, readFileSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { type Fields, Lacking } from "./members.ts";

const PATIENCE_MS = 60_000;
let fetches = 0;

export class Line {
  /** The engine replies in the order in which it was asked. */
  private readonly waiting: ((reply: Fields) => void)[] = [];
  /** What to do if the engine hangs up, which it does when the user interrupts the turn. */
  onClose: (() => void) | undefined;

  constructor(
    private readonly socket: Socket,
    onRequest: (text: Fields, line: Line) => void,
  ) {
    let pending = "";
    socket.setEncoding("utf8").on("error", () => {});
    for (const ending of ["end", "close"]) socket.on(ending, () => this.onClose?.());
    socket.on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = pending + lines[0];
      pending = lines.pop() ?? "";
      for (const line of lines) {
        const message: Fields = JSON.parse(line);
        if ("op" in message) onRequest(message, this);
        else this.waiting.shift()?.((message.reply ?? {}) as Fields);
      }
    });
  }

  send(text: string): void {
    this.socket.write(`${text}\n`);
  }

  end(text: string, then: () => void): void {
    this.socket.end(`${text}\n`, then);
  }

  ask(request: Fields): Promise<Fields> {
    this.send(JSON.stringify({ request }));
    return new Promise((settle) => this.waiting.push(settle));
  }

  /** Asks without yielding, as omp's getters must. A socket cannot be read so; the reply comes in a file. */
  fetch(about: string): unknown {
    const file = join(import.meta.dir, `reply-${++fetches}.json`);
    void this.ask({ about, file });
    const deadline = performance.now() + PATIENCE_MS;
    while (!existsSync(file)) {
      if (performance.now() > deadline || !existsSync(import.meta.dir)) {
        throw new Lacking(`the agent did not tell \`${about}\``);
      }
      Bun.sleepSync(1);
    }
    const reply: unknown = JSON.parse(readFileSync(file, "utf8"));
    rmSync(file);
    return reply ?? undefined;
  }
}
