/** Where the build puts what the server needs. This file is one folder deep both as source and when bundled. */
import { fileURLToPath } from 'node:url';

const fromPackage = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const WORKER_PROGRAM: string = fromPackage('../build/native/sotto-worker');
export const VIDEO_WORKER_PROGRAM: string = fromPackage('../build/native/sotto-video-worker');
export const CLI_PROGRAM: string = fromPackage('dist/cli.js');
export const WEB_ROOT: string = fromPackage('../web-client/dist');
export const SEALER_PROGRAM: string = fromPackage('dist/mail-sealer.js');
export const ECHO_PROGRAM: string = fromPackage('dist/echo.js');
