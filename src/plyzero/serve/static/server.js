// Asking the server. An error has a `status` only if the server answered.

export async function ask(path, body, method = body ? "POST" : "GET") {
  const sent = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, sent).catch(() => {
    throw new Error("The server does not answer");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  // An answer that is not ours comes from a proxy, whose server is down.
  if (!detail && response.status > 500) throw new Error("The server does not answer");
  throw Object.assign(new Error(detail ?? response.statusText), { status: response.status });
}

export async function askMenu() {
  return Object.fromEntries((await ask("menu")).map((entry) => [entry.game, entry]));
}
