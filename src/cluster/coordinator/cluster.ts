import type { NatsConnection } from '@nats-io/transport-node';
import { NO_ANSWER } from '../../agents/answer.ts';
import type { AgentRunner } from '../../call/call.ts';
import { type Job, noWork, type Work, workSchema } from '../../call/job.ts';
import { checkReportSchema } from '../../checks/job.ts';
import { type Checker, STOPPED } from '../../checks/slots.ts';
import type { Config } from '../../config/schema.ts';
import { GitFailed } from '../../git/git.ts';
import type { RunRepository } from '../../git/run-repository.ts';
import type { Halt } from '../../project/halt.ts';
import type { RunEvent } from '../../state/events.ts';
import type { Journal } from '../../state/journal.ts';
import { KelixError, messageOf } from '../../util/errors.ts';
import { oneLine } from '../../util/text.ts';
import { type Access, connectTo } from '../access.ts';
import { receivePack } from '../packs.ts';
import { OBJECTS, objectId } from '../protocol.ts';
import { Board } from './board.ts';
import { Dispatcher } from './dispatcher.ts';
import { Presence } from './presence.ts';
import { describeProject, projectId } from './project.ts';

interface ClusterParts {
  access: Access;
  config: Config;
  repository: RunRepository;
  /** The owner's commit with their .kelix files. */
  snapshot: string;
  journal: Journal;
  halt: Halt;
}

const remoteWorkSchema = workSchema.extend({ tree: objectId });

const gaveUp = (what: string, lost: string[]) =>
  `Kelix gave up on ${what}, since ${lost.length} workers in turn died or froze over that job (${lost.join(', ')})`;

/** The two executors, on other machines. */
export class Cluster {
  readonly #connection: NatsConnection;
  readonly #repository: RunRepository;
  readonly #board: Board;
  readonly #dispatcher: Dispatcher;

  private constructor(connection: NatsConnection, repository: RunRepository, board: Board, dispatcher: Dispatcher) {
    this.#connection = connection;
    this.#repository = repository;
    this.#board = board;
    this.#dispatcher = dispatcher;
  }

  static async open({ access, config, repository, snapshot, journal, halt }: ClusterParts): Promise<Cluster> {
    const id = projectId(repository.source.root);
    const project = await describeProject(repository, config, snapshot);
    const connection = await connectTo(access);
    const board = await Board.open({ connection, id, project }).catch(async (error) => {
      await connection.close();
      throw new KelixError(`the server at ${access.url} did not make Kelix's streams: ${messageOf(error)}`, 1);
    });
    const emit = withoutRepeats(journal);
    const presence = new Presence(connection, access.url, emit);
    const parts = { connection, project: id, board, presence, repository, logFolder: journal.folder, halt, emit };
    return new Cluster(connection, repository, board, new Dispatcher(parts));
  }

  readonly runChecks: Checker = async (job, control) => {
    const ending = await this.#dispatcher.send({ kind: 'checks', job }, control, async (holder) =>
      checkReportSchema.parse(await this.#board.store.getJson(OBJECTS.result(holder))),
    );
    if ('stopped' in ending) return STOPPED;
    if ('result' in ending) return ending.result;
    const reason = gaveUp('the checks', ending.lost);
    return { checks: [], failure: { stage: 'cluster', reason, output: '' } };
  };

  /** A conversation stays on the machine that had it, so none is kept or forked. */
  readonly runAgent: AgentRunner = async (given, control) => {
    const job = { ...given, session: undefined };
    const ending = await this.#dispatcher.send({ kind: 'agent', job }, control, (holder) =>
      this.#collectWork(job, holder),
    );
    const { lostCalls } = ending;
    if ('result' in ending) return { ...ending.result, lostCalls };
    const nothing = { ...noWork(job.tree), lostCalls };
    if ('stopped' in ending) return { ...nothing, answer: { ...NO_ANSWER, how: 'aborted', exitCode: 130 } };
    const message = gaveUp('its agent', ending.lost);
    return { ...nothing, failure: { kind: 'lost', message } };
  };

  /** If the server is down, what is left there goes with the next night, or with age. */
  async close(): Promise<void> {
    this.#dispatcher.close();
    await this.#board.close().catch(() => {});
    await this.#connection.close();
  }

  async #collectWork(job: Job, holder: string): Promise<Work> {
    const { store } = this.#board;
    const work = remoteWorkSchema.parse(await store.getJson(OBJECTS.result(holder)));
    if (work.tree === job.tree) return work;
    try {
      await receivePack(this.#repository, store, OBJECTS.work(holder), { strict: true });
      void store.delete(OBJECTS.work(holder));
      return { ...work, tree: await this.#repository.treeOf(work.tree) };
    } catch (error) {
      if (!(error instanceof GitFailed)) throw error;
      return { ...work, tree: job.tree, failure: { kind: 'files', message: oneLine(error.message) } };
    }
  }
}

/** Each job of a machine brings the same warning. */
function withoutRepeats({ emit }: Journal): (event: RunEvent) => void {
  const said = new Set<string>();
  return (event) => {
    if (event.type !== 'warning' || !said.has(event.message)) emit(event);
    if (event.type === 'warning') said.add(event.message);
  };
}
