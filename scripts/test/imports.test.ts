// The check of the folders' import rules passes what is allowed, and fails on each thing that isn't.

import { describe, expect, it } from 'vitest';
import { checkImports } from '../lint/imports.mjs';
import { scratch } from './scratch.ts';

describe('the import rules', () => {
  it.each([
    ['shared/src/a.ts', "import { readFile } from 'node:fs';", "Node's modules"],
    ['shared/src/a.ts', "import 'crypto';", "Node's modules"],
    [
      'shared/src/a.ts',
      "import type {\n  Pir,\n} from '@sotto/wasm';",
      'a.ts:3: @sotto/wasm: shared/ may not',
    ],
    ['wasm/src/a.ts', "export * from '../../coordinator/src/b.ts';", 'wasm/ may not import coordinator/'],
    ['web-client/src/a.tsx', "await import('@sotto/coordinator/b');", 'may not import coordinator/'],
    ['coordinator/src/a.ts', "import b from '@sotto/web-client';", 'may not import web-client/'],
    ['coordinator/test/a.ts', "import b from '../../e2e/b.ts';", 'may not import e2e/'],
    ['scripts/a.mjs', "require('@sotto/e2e');", 'may not import e2e/'],
    ['wasm/a.cc', '#include "../workers/b.h"', 'wasm/ may not import workers/'],
    ['shared/native/a.h', '#include "workers/b.h"', 'shared/ may not import workers/'],
    ['shared/src/mail/a.ts', "import b from '../calls/dialer.ts';", 'only the index of the feature calls'],
  ])('refuse %s with %j', (file, text, message) => {
    expect(checkImports(scratch({ [file]: text }))).toEqual([expect.stringContaining(message)]);
  });

  it('allow the rest', () => {
    const checkout = scratch({
      'shared/src/a.ts': "// Not taken from 'node:fs'.\nimport { x } from '@noble/hashes/sha2.js';",
      'shared/src/b.ts': 'const text = "import \'node:fs\'";',
      'shared/src/mail/a.ts': "import b from '../calls/index.ts';",
      'shared/test/a.ts': "import 'node:fs';",
      'wasm/src/a.ts': "import b from '@sotto/shared/pir';",
      'workers/a.cc': '#include "../shared/native/b.h"\n#include "hwy/highway.h"',
      'coordinator/src/calls/a.ts':
        "import b from '@sotto/shared/calls/dialer';\nimport c from '@sotto/wasm';",
      'e2e/a.ts': "import b from '@sotto/coordinator/app';",
    });
    expect(checkImports(checkout)).toEqual([]);
  });
});
