// Runs the `pulsarscope` binary under test.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";

export interface Server {
  url: string;
  stop(): Promise<void>;
}

export interface Finished {
  status: number | null;
  stdout: string;
  stderr: string;
}

export function required(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`${variable} is not set; run the tests with \`cargo xtask test\``);
  return value;
}

/** Starts a command that listens, outside the checkout and on a free port. */
export async function start(...command: string[]): Promise<Server> {
  const child = spawn(required("PULSARSCOPE_BINARY"), [...command, "--listen", "127.0.0.1:0"], { cwd: tmpdir() });
  let errors = "";
  child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
  const exited = once(child, "exit");
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\/\/\S+/.exec(line)?.[0];
    if (!url) continue;
    child.stdout.resume();
    const stop = async (): Promise<void> => {
      child.kill();
      await exited;
    };
    return { url, stop };
  }
  throw new Error(`pulsarscope ${command.join(" ")} ended: ${errors}`);
}

export function run(...command: string[]): Finished {
  return spawnSync(required("PULSARSCOPE_BINARY"), command, { encoding: "utf8", cwd: tmpdir() });
}
