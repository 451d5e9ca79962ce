// Runs the `pulsarscope` binary under test.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export interface Server {
  url: string;
  pid: number;
  /** What it has written to standard error. */
  log(): string;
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
  const listen = command.includes("--listen") ? [] : ["--listen", "127.0.0.1:0"];
  const state = mkdtempSync(join(tmpdir(), "pulsarscope-"));
  const child = spawn(required("PULSARSCOPE_BINARY"), [...command, ...listen], { cwd: state, env: { ...process.env, XDG_STATE_HOME: state } });
  let errors = "";
  child.stderr.on("data", (chunk: Buffer) => (errors += chunk.toString()));
  const exited = once(child, "exit").then(() => rmSync(state, { recursive: true }));
  for await (const line of createInterface(child.stdout)) {
    const url = /http:\/\/\S+/.exec(line)?.[0];
    if (!url) continue;
    child.stdout.resume();
    const stop = async (): Promise<void> => {
      child.kill();
      await exited;
    };
    return { url, stop, pid: child.pid ?? 0, log: () => errors };
  }
  throw new Error(`pulsarscope ${command.join(" ")} ended: ${errors}`);
}

export function run(...command: string[]): Finished {
  return spawnSync(required("PULSARSCOPE_BINARY"), command, { encoding: "utf8", cwd: tmpdir(), maxBuffer: 64 << 20 });
}

/** For a server whose address must be known before it starts. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A new access token, and its table for the configuration. */
export function createToken(...options: string[]): { token: string; table: string } {
  return JSON.parse(run("token", "create", "--output", "json", ...options).stdout) as { token: string; table: string };
}
