import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { createToken, required, run } from "../../support/binary.ts";
import { PulsarAdmin } from "../../support/clients.ts";
import { expect } from "../../support/fixtures.ts";
import { test } from "../../support/real.ts";

test("pulsar-admin reads as a viewer, is refused a write, and writes as an admin", async ({ launch, pulsar, file }) => {
  const namespace = await pulsar.namespace(4);
  const [viewer, admin] = [createToken("viewer"), createToken("admin", "--role", "admin", "--messages")];
  const { url } = await launch("serve", ...pulsar.options(), "--config", file("c.toml", viewer.table + admin.table));
  const [asViewer, asAdmin] = [new PulsarAdmin(pulsar, url, file("viewer", viewer.token)), new PulsarAdmin(pulsar, `${url}clusters/default`, file("admin", admin.token))];
  const topic = `persistent://${namespace}/a b+c`;
  try {
    expect(await asAdmin.run("topics", "create", topic)).toBe("true");
    for (const command of ["tenants list", "brokers list test", `namespaces policies ${namespace}`, `topics list ${namespace}`]) {
      expect(await asViewer.run(...command.split(" ")), command).toBe("true");
    }
    await expect.poll(() => asViewer.run("topics", "stats", topic), { intervals: [1000] }).toBe("true");
    const write = ["namespaces", "set-max-consumers-per-topic", namespace, "-c", "7"];
    expect([await asViewer.run(...write), await pulsar.send("GET", `namespaces/${namespace}/maxConsumersPerTopic`)]).toEqual(["false", ""]);
    expect([await asAdmin.run(...write), await pulsar.send("GET", `namespaces/${namespace}/maxConsumersPerTopic`)]).toEqual(["true", "7"]);
  } finally {
    asViewer.stop();
    asAdmin.stop();
  }
});

test("over TLS, a token, a certificate, a password and OAuth2 each reach every broker", async ({ launch, pulsar, file, host, request }) => {
  const { brokers, folder, adminTokenFile } = pulsar.described;
  test.skip(!brokers[0].adminUrlTls, "this cluster has neither TLS nor authentication");
  const issuer = await host((_, response) => response.end(JSON.stringify({ token_endpoint: `${issuer}/token`, access_token: readFileSync(adminTokenFile, "utf8") })));
  const key = file("key.json", '{"client_id": "a", "client_secret": "b"}');
  const conf = (plugin, parameters, trust = `${folder}/ca.pem`) => {
    const lines = { webServiceUrl: brokers[0].adminUrlTls, authPlugin: `org.apache.pulsar.client.impl.auth.${plugin}`, authParams: parameters, tlsTrustCertsFilePath: trust };
    return file("client.conf", Object.entries(lines).map((pair) => pair.join("=")).join("\n"));
  };
  const topic = `${await pulsar.namespace(1)}/secure`;
  await pulsar.send("PUT", `persistent/${topic}`);
  for (const [plugin, parameters] of [
    ["AuthenticationToken", `file://${adminTokenFile}`],
    ["AuthenticationTls", `tlsCertFile:${folder}/admin.pem,tlsKeyFile:${folder}/admin.key`],
    ["AuthenticationBasic", '{"userId": "admin", "password": "test-password"}'],
    ["oauth2.AuthenticationOAuth2", JSON.stringify({ issuerUrl: issuer, privateKey: `file://${key}` })],
  ]) {
    const gateway = await launch("serve", "--config", conf(plugin, parameters));
    const answering = async () => (await (await request.get(`${gateway.url}api/v1/map`)).json()).data.brokers.filter(({ silence, load }) => !silence && load).length;
    await expect.poll(answering, plugin).toBe(brokers.length);
    await gateway.stop();
    // The issuer is in this process, so the command must not block it.
    const messages = async (...words) => (await promisify(execFile)(required("PULSARSCOPE_BINARY"), ["messages", ...words, "--config", conf(plugin, parameters)])).stdout;
    expect(await messages("send", topic, "--key", plugin, "--value", "over TLS")).toContain("verified");
    expect(await messages("search", topic, "--key", plugin)).toContain("over TLS");
  }
  expect(run("ownership", "--config", conf("AuthenticationToken", `file://${adminTokenFile}`, "")).stderr).toContain("is not trusted");
  expect(run("ownership", "--config", conf("AuthenticationBasic", "userId:admin,password:wrong")).stderr).toContain("did not accept the credentials");
});
