/** `sotto plan`: the cores, memory and bandwidth for a number of people, projected from a quick measurement. */
import { checkPlan, PLAN_LIMITS, type Plan, PlanError } from '@sotto/shared/plan';
import type { Command } from 'commander';
import { measureSpeed } from '../capacity/measure.ts';
import type { Demand } from '../capacity/model.ts';
import { type Sizing, sizeFor } from '../capacity/sizing.ts';
import { checkSettings, profileOf } from '../config.ts';
import { messageOf, OperatorError } from '../errors.ts';
import { withExamples } from './examples.ts';
import { orUsage, wholeFlag, withSettings } from './options.ts';
import { formatBytes, formatCount, formatRate, plural, table } from './output.ts';
import { gather } from './sources.ts';

const PLAN_SETTINGS = [
  'pir',
  'profile',
  'tickMs',
  'roundTicks',
  'mailboxBytes',
  'channels',
  'messageRoundMs',
  'udp',
] as const;

/** Why clients would refuse the plan, if they would. */
function objectionTo(plan: Plan): string | undefined {
  try {
    checkPlan(plan);
    return undefined;
  } catch (error) {
    if (error instanceof PlanError) return error.message;
    throw error;
  }
}

/** `bySocket` is the alternative to a `sizing` in which everyone's voice goes by UDP. */
function describe(users: number, plan: Plan, sizing: Sizing, bySocket: Sizing | undefined): string[] {
  const { nodes, usersPerNode, coresPerNode, memoryBytesPerNode, calls, messages, total } = sizing;
  const needs = (times: number): string[] => [
    formatCount(times * coresPerNode),
    formatBytes(times * memoryBytesPerNode),
    formatRate(times * total.inBitsPerSecond),
    formatRate(times * total.outBitsPerSecond),
  ];
  const share = (name: string, demand: Demand): string[] => [
    `  of which ${name}`,
    (demand.workerCores + demand.loopCores).toFixed(2),
    formatBytes(demand.workerBytes + demand.coordinatorBytes),
    formatRate(demand.inBitsPerSecond),
    formatRate(demand.outBitsPerSecond),
  ];
  const [up, down] = [total.inBitsPerSecond / usersPerNode, total.outBitsPerSecond / usersPerNode];
  const othersSpeech = ((users - usersPerNode) * plan.mailboxBytes * 8000) / plan.tickMs;
  const clustered = [
    "One event loop can't serve so many, so the nodes must form a cluster (--nats).",
    `NATS and its traffic are extra: each node takes in ${formatRate(othersSpeech)} of the others' speech alone.`,
  ];
  return [
    `A projection for ${formatCount(users)} online, on machines as fast as this one, without helpers.`,
    `The plan: ${plan.scheme} PIR, ${plan.mailboxBytes} B every ${plan.tickMs} ms, ${plural(plan.channels, 'channel')}, ${plan.roundTicks} ticks a round, voice by ${bySocket ? 'UDP' : 'WebSocket'}.`,
    '',
    table([
      ['', 'CORES', 'MEMORY', 'IN', 'OUT'],
      ...(nodes > 1 ? [[`All ${formatCount(nodes)} nodes`, ...needs(nodes)]] : []),
      [nodes > 1 ? `Each, for ${formatCount(usersPerNode)}` : 'One server', ...needs(1)],
      share('calls', calls),
      share('messages', messages),
    ]),
    '',
    `Each person sends ${formatRate(up)} and receives ${formatRate(down)}. Bandwidth is payload, without headers.`,
    ...(nodes > 1 ? clustered : []),
    ...(bySocket
      ? [
          `With voice by WebSocket, to which a busy server falls back: ${plural(bySocket.nodes, 'node')} of ${plural(bySocket.coresPerNode, 'core')}.`,
        ]
      : []),
  ];
}

export function addPlanCommand(program: Command): void {
  withSettings(
    withExamples(
      program.command('plan'),
      'sotto plan --users 500',
      'sotto plan --users 8000 --profile crowd --json',
    ),
    PLAN_SETTINGS,
  )
    .description('Measure this machine, and project the cores, memory and bandwidth for a number of people.')
    .requiredOption('--users <number>', 'people online at once', wholeFlag(PLAN_LIMITS.rows))
    .option('--json', 'print JSON')
    .action(async ({ users, json }: { readonly users: number; readonly json?: true }, command: Command) => {
      const { profile, messageRoundMs, udp } = orUsage(command, () => {
        const { settings, labels } = gather(command.opts(), process.env);
        const given = checkSettings(settings, labels);
        return { profile: profileOf(given, labels), messageRoundMs: given.messageRoundMs, udp: given.udp };
      });
      const speed = await measureSpeed(profile.scheme).catch((error: unknown) => {
        throw new OperatorError(`can't measure this machine: ${messageOf(error)}`);
      });
      const bySocket = sizeFor({ profile, messageRoundMs, users }, speed);
      const sizing = udp ? sizeFor({ profile, messageRoundMs, users, datagrams: true }, speed) : bySocket;
      const plan = { ...profile, rows: sizing.rows, queryRows: sizing.rows };
      const objection = objectionTo(plan);
      if (json)
        console.log(
          JSON.stringify({ users, profile, messageRoundMs, udp, speed, ...sizing, bySocket, objection }),
        );
      else console.log(describe(users, plan, sizing, udp ? bySocket : undefined).join('\n'));
      if (objection) {
        throw new OperatorError(
          `clients would refuse this plan: ${objection}. Try --profile crowd, or longer ticks and rounds`,
        );
      }
    });
}
