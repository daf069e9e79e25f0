// The Connect protocol over fetch.

const SERVICE = "altquery.v1.QueryService";
const PREFIX_BYTES = 5; // before each message of a stream: a byte of flags, then the length
const END_OF_STREAM = 2;

let token = ""; // asked for when the server wants one, and forgotten with the page

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message || code);
    this.code = code;
  }
}

export async function call(method, request, signal) {
  const response = await post(method, "application/json", JSON.stringify(request), signal);
  return response.json();
}

// A browser cannot stream its requests, so this sends one and yields the replies.
export async function* stream(method, request, signal) {
  const message = new TextEncoder().encode(JSON.stringify(request));
  const prefix = new DataView(new ArrayBuffer(PREFIX_BYTES));
  prefix.setUint32(1, message.length);
  const response = await post(method, "application/connect+json", joined(prefix.buffer, message), signal);
  const reader = response.body.getReader();
  let buffer = new Uint8Array();

  async function take(count) {
    while (buffer.length < count) {
      const { done, value } = await reader.read();
      if (done) throw new ApiError({ code: "unavailable", message: "The server broke off its answer." });
      buffer = joined(buffer, value);
    }
    const taken = buffer.slice(0, count);
    buffer = buffer.subarray(count);
    return new DataView(taken.buffer);
  }

  for (;;) {
    const head = await take(PREFIX_BYTES);
    const reply = JSON.parse(new TextDecoder().decode(await take(head.getUint32(1))));
    if (head.getUint8(0) & END_OF_STREAM) {
      if (reply.error) throw new ApiError(reply.error);
      return;
    }
    yield reply;
  }
}

// Runs one piece of work at a time: starting the next aborts the last, whose failure is then no news.
export class Latest {
  #controller = new AbortController();

  abort() {
    this.#controller.abort();
  }

  async run(work, onError) {
    this.abort();
    const { signal } = (this.#controller = new AbortController());
    try {
      await work(signal);
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
  }
}

async function post(method, type, body, signal) {
  const sent = token;
  const headers = { "Content-Type": type, ...(sent && { Authorization: `Bearer ${sent}` }) };
  const options = { method: "POST", headers, body, signal };
  const response = await fetch(`${SERVICE}/${method}`, options).catch(() => {
    throw new ApiError({ code: "unavailable", message: "The altquery server does not answer. Is it running?" });
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (token === sent) token = prompt("This server needs a token.")?.trim() ?? "";
    if (token) return post(method, type, body, signal);
  }
  throw new ApiError(await response.json().catch(() => ({ message: `The server answered ${response.status}.` })));
}

function joined(first, second) {
  const both = new Uint8Array(first.byteLength + second.byteLength);
  both.set(new Uint8Array(first));
  both.set(second, first.byteLength);
  return both;
}
