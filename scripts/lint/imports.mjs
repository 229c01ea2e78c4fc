// Checks which folders import which, as docs/development.md lays out. Type-only imports and tests count too.

import { readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix, relative } from 'node:path';
import { filesUnder } from '../lib/fingerprint.mjs';

/**
 * The other top-level folders that each one may import from.
 * @type {Record<string, readonly string[]>}
 */
const MAY_IMPORT = {
  shared: [],
  wasm: ['shared'],
  workers: ['shared'],
  coordinator: ['wasm', 'shared'],
  'web-client': ['wasm', 'shared'],
  scripts: [],
  e2e: ['shared', 'wasm', 'workers', 'coordinator', 'web-client', 'scripts'],
};
/** Code that runs in the browser. */
const WITHOUT_NODE = ['shared/src/', 'web-client/src/'];
const FEATURES = ['calls', 'messages', 'video', 'mail', 'discovery', 'helpers'];

const SCRIPT = /\.[cm]?[jt]sx?$/;
const CPP = /\.(cc|cpp|h|hpp)$/;
// Comments and strings are matched too, and dropped, so that what they hold is not taken for an import.
const SCRIPT_TOKENS = new RegExp(
  [
    /\b(?:from\s*|import\s*\(?\s*|require\s*\(\s*)(?<quote>['"`])(?<specifier>[^'"`\n]+)\k<quote>/,
    /\/\/.*|\/\*[\s\S]*?\*\//,
    /'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
const CPP_INCLUDES = /^[ \t]*#\s*include\s*"(?<specifier>[^"]+)"/gm;

/**
 * Where a specifier leads in the checkout, or nothing if it names someone else's package.
 * @param {string} file
 * @param {string} specifier
 * @returns {string | undefined}
 */
function destination(file, specifier) {
  if (specifier.startsWith('.')) return posix.join(posix.dirname(file), specifier);
  const [first = '', workspace = '', ...rest] = specifier.split('/');
  if (first === '@sotto') return posix.join(workspace, 'src', ...rest);
  return CPP.test(file) && Object.hasOwn(MAY_IMPORT, first) ? specifier : undefined;
}

/**
 * @param {string} path
 * @returns {string | undefined}
 */
function featureOf(path) {
  const [, section, ...rest] = posix.dirname(path).split('/');
  return section === 'src' ? rest.find((name) => FEATURES.includes(name)) : undefined;
}

/**
 * @param {string} file
 * @param {string} specifier
 * @returns {string | undefined} The rule that this import breaks.
 */
function brokenRule(file, specifier) {
  const browserFolder = WITHOUT_NODE.find((folder) => file.startsWith(folder));
  if (browserFolder && (specifier.startsWith('node:') || isBuiltin(specifier))) {
    return `${browserFolder} runs in the browser, so may not import Node's modules`;
  }
  const path = destination(file, specifier);
  if (path === undefined) return undefined;
  const [from = ''] = file.split('/');
  const [to = ''] = path.split('/');
  if (to !== from && Object.hasOwn(MAY_IMPORT, to) && !MAY_IMPORT[from]?.includes(to)) {
    return `${from}/ may not import ${to}/`;
  }
  const [own, other] = [featureOf(file), featureOf(path)];
  if (own && other && own !== other && !new RegExp(`/${other}/index(\\.tsx?)?$`).test(path)) {
    return `the feature ${own} may import only the index of the feature ${other}`;
  }
  return undefined;
}

/**
 * @param {string} checkout
 * @returns {string[]} One line for each import that breaks a rule.
 */
export function checkImports(checkout) {
  const files = Object.keys(MAY_IMPORT).flatMap((folder) => filesUnder(join(checkout, folder)));
  return files.flatMap((path) => {
    if (!SCRIPT.test(path) && !CPP.test(path)) return [];
    const file = relative(checkout, path);
    const text = readFileSync(path, 'utf8');
    return [...text.matchAll(CPP.test(path) ? CPP_INCLUDES : SCRIPT_TOKENS)].flatMap(({ groups, index }) => {
      const rule = groups?.specifier && brokenRule(file, groups.specifier);
      return rule
        ? [`${file}:${text.slice(0, index).split('\n').length}: ${groups?.specifier}: ${rule}`]
        : [];
    });
  });
}
