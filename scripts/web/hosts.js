// Static hosts for the published folders in the scratch directory: nginx, and one that misbehaves.

import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch, start } from "./harness.js";

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** Serves the scratch directory. Under /fallback/, a page stands in for each missing file. */
export async function nginx() {
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  const home = join(scratch, "nginx");
  mkdirSync(home);
  writeFileSync(join(home, "absent.html"), "<!doctype html><p>There is no such page.");
  writeFileSync(join(home, "nginx.conf"), `
    daemon off; master_process off; pid pid; events {}
    http {
      access_log off; gzip on; gzip_types *; types { text/html html; } default_type application/octet-stream;
      ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path temp;`).join(" ")}
      server {
        listen 127.0.0.1:${port};
        root "${scratch}";
        location /fallback/ { alias "${scratch}/"; error_page 404 =200 /nginx/absent.html; }
      }
    }`);
  const server = start(["-p", home, "-c", "nginx.conf", "-e", "stderr"], { PATH: `${process.env.PATH}:/usr/sbin` }, "nginx");
  const site = `http://127.0.0.1:${port}/`;
  const exited = server.closed.then(() => Promise.reject(new Error("nginx has exited")));
  while (!(await Promise.race([exited, fetch(site).catch(() => false)]))) await sleep(20);
  return site;
}

/**
 * Serves one folder. meddle(request, response) sees each request but the page's first, and
 * may change it or answer it.
 */
export async function meddlingHost(t, db, meddle) {
  const server = createServer(async (request, response) => {
    const name = new URL(request.url, "http://host").pathname.slice(1);
    if (name) await meddle(request, response);
    if (response.writableEnded) return;
    const path = join(scratch, db, name || "index.html");
    if (!existsSync(path)) return response.writeHead(404).end();
    const content = readFileSync(path);
    const [first, last] = request.headers.range?.match(/\d+/g).map(Number) ?? [];
    const type = name ? "application/octet-stream" : "text/html";
    if (first === undefined) return response.writeHead(200, { "Content-Type": type }).end(content);
    response.writeHead(206, { "Content-Range": `bytes ${first}-${last}/${content.length}` }).end(content.subarray(first, last + 1));
  });
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server)}/`;
}
