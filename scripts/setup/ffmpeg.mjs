// Finds an ffmpeg that can encode films, and installs conda-forge's if there is none.

import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { findProgram } from '../lib/paths.mjs';
import { UserError } from '../lib/process.mjs';
import { installFfmpeg } from './toolchain.mjs';

/**
 * Whether it is 5.1 or later, which `libavformat` tells even of a build from git, and has x264 and its ffprobe.
 * @param {string} path
 * @returns {boolean}
 */
function suits(path) {
  const about = spawnSync(path, ['-version'], { encoding: 'utf8' }).stdout ?? '';
  const [, major = 0, minor = 0] = (/^libavformat +(\d+)\. *(\d+)/m.exec(about) ?? []).map(Number);
  const recent = major > 59 || (major === 59 && minor >= 27);
  return (
    recent && about.includes('--enable-libx264') && findProgram(['ffprobe'], dirname(path)) !== undefined
  );
}

/**
 * Leaves its path in `SOTTO_FFMPEG`, for this process and those that it starts.
 * @returns {Promise<void>}
 */
export async function ensureFfmpeg() {
  const chosen = process.env.SOTTO_FFMPEG;
  const found = findProgram([chosen || 'ffmpeg']);
  const usable = found !== undefined && suits(found);
  if (chosen && !usable) {
    throw new UserError(
      `SOTTO_FFMPEG is "${chosen}", which is not ffmpeg 5.1 or later with libx264 and an ffprobe beside it.`,
    );
  }
  process.env.SOTTO_FFMPEG = usable ? found : await installFfmpeg();
}
