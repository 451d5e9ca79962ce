// Stops the real cluster's brokers, and starts them again as they were started.
import { spawn, spawnSync, type ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import type { Pulsar } from "./pulsar.ts";

/** A broker's parent reaps it only at the end, so it stays as a zombie. */
function isRunning(pid: number): boolean {
  return /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", String(pid)], { encoding: "utf8" }).stdout);
}

export class Restarts {
  private readonly started: Map<number, ChildProcess> = new Map();
  private readonly pulsar: Pulsar;

  constructor(pulsar: Pulsar) {
    this.pulsar = pulsar;
  }

  async restart(index: number, signal: NodeJS.Signals): Promise<void> {
    const { brokers, folder, brokerClassPath } = this.pulsar.described;
    const broker = brokers[index];
    if (!broker) throw new Error(`there is no broker ${index}`);
    const pid = this.started.get(index)?.pid ?? broker.pid;
    process.kill(pid, signal);
    while (isRunning(pid)) await sleep(500);
    // A broker cannot register while ZooKeeper still has the session of one that was killed.
    if (signal === "SIGKILL") await sleep(40_000);
    const [program = "", ...words] = broker.command;
    this.started.set(index, spawn(program, words, { cwd: folder, env: { ...process.env, CLASSPATH: brokerClassPath }, stdio: "ignore" }));
  }

  stop(): void {
    this.started.forEach((broker) => broker.kill("SIGKILL"));
  }
}
