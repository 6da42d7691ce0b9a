import { join } from 'node:path';
import { KelixError } from '../util/errors.ts';
import { oneLine } from '../util/text.ts';
import type { Checkout } from './checkout.ts';
import type { CommitRequest } from './repository.ts';
import type { RunRepository } from './run-repository.ts';

/** A key that waits for a touch or a passphrase never answers. */
const SIGNING_MS = 20_000;

export const signsCommits = ({ settings }: Checkout): boolean =>
  /^(true|yes|on|1)$/i.test(settings.get('commit.gpgsign') ?? '');

/** Makes the commits that go onto a branch, signed where the owner signs. That happens outside any sandbox. */
export class Committer {
  readonly #repository: RunRepository;
  readonly #warn: (message: string) => void;
  #signs: boolean;

  constructor(repository: RunRepository, warn: (message: string) => void) {
    this.#repository = repository;
    this.#warn = warn;
    this.#signs = signsCommits(repository.source);
  }

  async commit(request: CommitRequest): Promise<string> {
    const draft = await this.#repository.commit(request);
    return this.#signs ? this.copy(draft, draft, request.parents) : draft;
  }

  /** A commit with the author and message of `original`, and the files of `content`. */
  async copy(original: string, content: string, parents: string[]): Promise<string> {
    const { source, gitDir, author } = this.#repository;
    const { text } = await this.#repository.git([
      'log',
      '-1',
      '--no-show-signature',
      '--format=%an%n%ae%n%aI%n%B',
      original,
    ]);
    const [name = '', email = '', date = '', ...message] = text.split('\n');
    // In the checkout, for its signing settings, but with the run's objects.
    const env = {
      GIT_OBJECT_DIRECTORY: join(gitDir, 'objects'),
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_AUTHOR_DATE: date,
      GIT_COMMITTER_NAME: author.name,
      GIT_COMMITTER_EMAIL: author.email,
    };
    const args = [...parents.flatMap((parent) => ['-p', parent]), `${content}^{tree}`];
    const options = { env, input: message.join('\n') };
    if (this.#signs) {
      try {
        return (await source.git(['commit-tree', '-S', ...args], { ...options, timeoutMs: SIGNING_MS })).text;
      } catch (error) {
        if (!(error instanceof KelixError)) throw error;
        this.#signs = false;
        this.#warn(`Your key could not sign, so the commits from here on are unsigned: ${oneLine(error.message, 200)}`);
      }
    }
    return (await source.git(['commit-tree', ...args], options)).text;
  }
}
