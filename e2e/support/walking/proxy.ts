// A still simulator is not enough for two loads of a page to agree: the gateway's charts grow, and
// its diagnoses ripen. So this proxy gives a question the answer that it got the first time.
import { once } from "node:events";
import { request, type IncomingHttpHeaders, type IncomingMessage, type RequestListener } from "node:http";
import { buffer } from "node:stream/consumers";

interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** An answer that says that a better one is on its way. */
const UNFINISHED = /"refresh":"now"|"style":"loading"/;

export function repeatingProxy(gateway: string): RequestListener {
  const replies = new Map<string, Promise<Reply>>();
  const forward = async ({ url = "", method, headers }: IncomingMessage, body: Buffer): Promise<Reply> => {
    const asked = request(new URL(url, gateway), { method, headers: { ...headers, "accept-encoding": "identity" } }).end(body);
    const [reply] = (await once(asked, "response")) as [IncomingMessage];
    const answer = await buffer(reply);
    // A tail would never come to rest.
    const still = url.includes("from=live") ? Buffer.from(answer.toString().replace('"refresh":"now"', '"refresh":"never"')) : answer;
    return { status: reply.statusCode ?? 502, headers: { ...reply.headers, "content-length": String(still.length) }, body: still };
  };
  const answer = async (asked: IncomingMessage): Promise<Reply> => {
    const [url, body] = [asked.url ?? "", await buffer(asked)];
    if (!/^\/(api|admin|lookup)\//.test(url)) return forward(asked, body);
    // A view that is too long for a URL is posted.
    if (asked.method !== "GET" && !url.startsWith("/api/v1/screen/")) {
      return { status: 403, headers: { "content-type": "application/json" }, body: Buffer.from('{"reason":"a walk changes nothing"}') };
    }
    const question = `${url} ${body.toString()}`;
    const awaited = replies.get(question) ?? forward(asked, body);
    replies.set(question, awaited);
    const reply = await awaited;
    if (UNFINISHED.test(reply.body.toString())) replies.delete(question);
    return reply;
  };
  return (asked, response) => {
    answer(asked).then(
      ({ status, headers, body }) => response.writeHead(status, headers).end(body),
      () => response.destroy(),
    );
  };
}
