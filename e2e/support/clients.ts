// Pulsar's Java client, driven as the conformance suite drives it.
import { spawn, type ChildProcessByStdio } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { Pulsar } from "./pulsar.ts";

const DRIVER = "../crates/conformance/java/Driver.java";

export class Clients {
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly lines: AsyncIterator<string>;

  constructor({ described }: Pulsar) {
    const options = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true"];
    const target = [described.brokers[0]?.serviceUrl ?? "", ...(described.adminTokenFile ? [described.adminTokenFile] : [])];
    const env = { ...process.env, CLASSPATH: described.classPath };
    this.child = spawn("java", [...options, DRIVER, ...target], { env, stdio: ["pipe", "pipe", "ignore"] });
    this.lines = createInterface(this.child.stdout)[Symbol.asyncIterator]();
  }

  /** Sends one command, and gives its answer. */
  async run(...words: string[]): Promise<string> {
    this.child.stdin.write(`${words.map(encodeURIComponent).join(" ")}\n`);
    for (let line = await this.lines.next(); !line.done; line = await this.lines.next()) {
      if (line.value.startsWith("= ")) return line.value.slice(2);
    }
    throw new Error(`the Java client ended at ${words.join(" ")}`);
  }

  stop(): void {
    this.child.kill();
  }
}
