// Pulsar's Java client and pulsar-admin, driven as the conformance suite drives them.
import { spawn, type ChildProcessByStdio } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { Pulsar } from "./pulsar.ts";

type Pace = "quick to start" | "at full speed";

class Java {
  private readonly child: ChildProcessByStdio<Writable, Readable, null>;
  private readonly lines: AsyncIterator<string>;

  constructor(program: string, classPath: string, url: string, tokenFile: string | null, pace: Pace = "quick to start") {
    const options = [...(pace === "quick to start" ? ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] : []), "-Djava.net.preferIPv4Stack=true"];
    const words = [...options, `../crates/conformance/${program}.java`, url, ...(tokenFile ? [tokenFile] : [])];
    this.child = spawn("java", words, { env: { ...process.env, CLASSPATH: classPath }, stdio: ["pipe", "pipe", "ignore"] });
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

export class Clients extends Java {
  constructor({ described }: Pulsar) {
    super("java/Driver", described.classPath, described.brokers[0]?.serviceUrl ?? "", described.adminTokenFile);
  }
}

export class MessageClients extends Java {
  constructor({ described }: Pulsar, pace?: Pace) {
    super("java/MessageDriver", described.classPath, described.brokers[0]?.serviceUrl ?? "", described.adminTokenFile, pace);
  }
}

export class ScalableClients extends Java {
  constructor({ described }: Pulsar) {
    super("java5/ScalableDriver", described.brokerClassPath, described.brokers[0]?.serviceUrl ?? "", null);
  }
}

/** Each answer says whether the command succeeded. */
export class PulsarAdmin extends Java {
  constructor({ described }: Pulsar, url: string, tokenFile: string | null) {
    super("java/AdminTool", described.adminToolClassPath, url, tokenFile);
  }
}
