// Builds ../page.html, which the crate embeds, and ../NOTICES. With --check, fails if either is out of date.

import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  entryPoints: ["src/main.ts"],
  outdir: "bundle",
  bundle: true,
  minify: true,
  lineLimit: 500,
  metafile: true,
  write: false,
  legalComments: "none",
  target: ["chrome123", "firefox125", "safari17.5"],
});
const [script, style] = [".js", ".css"].map((end) => outputFiles.find((file) => file.path.endsWith(end)).text);
if (/<\/script|<!--/i.test(script)) throw new Error("the script holds text that would end its element");

const used = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.entries(inputs));
const folders = used.flatMap(
  ([path, { bytesInOutput }]) => (bytesInOutput > 0 && /^.*node_modules\/[^/]+/.exec(path)?.[0]) || [],
);
const notice = (folder) => {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  return `${name} ${version}\n\n${readFileSync(`${folder}/LICENSE`, "utf8").trim()}\n`;
};
const notices = ["The page bundles parts of these libraries.\n", ...[...new Set(folders)].sort().map(notice)].join(
  "\n\n",
);

const policy = [
  "default-src 'none'",
  `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'`,
  "style-src 'unsafe-inline'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "connect-src {{connect}}",
];
const logo = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 18 18" stroke-width="4.5" stroke-linecap="round"><path d="M2.3 2.3h13.4M2.3 9h8" stroke="#2b66e0"/><path d="M2.3 15.7h2.5" stroke="#e8791c"/></svg>`;
const page = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Eventrail</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(logo)}">
<style>${style}</style>
</head>
<body>
<noscript>This page draws its charts with JavaScript, which is turned off.</noscript>
<script id="data" type="application/json">{{data}}</script>
<script>${script}</script>
<!--
${notices}-->
</body>
</html>
`;

for (const [path, text] of [
  ["../page.html", page],
  ["../NOTICES", notices],
]) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (readFileSync(path, "utf8") !== text)
    throw new Error(`${path} is out of date: run \`make web\` and commit it`);
}
