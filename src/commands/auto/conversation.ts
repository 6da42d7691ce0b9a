import * as z from 'zod';
import { hasMark, markIn } from '../../forge/marks.ts';
import type { IssueComment, LabelledIssue } from '../../sources/tracker.ts';

const statusMark = z.object({ status: z.literal(true), accepted: z.string().optional() });
const questionMark = z.object({ question: z.string() });

/** Without a key, any question. */
export function isQuestion(body: string, key?: string): boolean {
  const asked = markIn(questionMark, body)?.question;
  return key ? asked === key : asked !== undefined;
}

/** An issue's comments: Kelix's one on where it stands, its questions, and what people with write access have said. */
export class Conversation {
  readonly issue: LabelledIssue;
  /** Oldest first, with the questions. Nobody else's are here. */
  readonly said: IssueComment[];
  /** The label and the text of a stranger's issue, once that text was known to be what was labelled. */
  accepted: string | undefined;
  #status: Pick<IssueComment, 'id' | 'body'> | undefined;

  private constructor(issue: LabelledIssue, said: IssueComment[], status: IssueComment | undefined) {
    this.issue = issue;
    this.said = said;
    this.#status = status;
    this.accepted = status && markIn(statusMark, status.body)?.accepted;
  }

  static async of(issue: LabelledIssue): Promise<Conversation> {
    const all = await issue.comments();
    const said: IssueComment[] = [];
    for (const one of all) {
      const isOwnQuestion = one.isOwnAccount && isQuestion(one.body);
      if (isOwnQuestion || (!hasMark(one.body) && (await one.byWriter()))) said.push(one);
    }
    const status = all.find(({ isOwnAccount, body }) => isOwnAccount && markIn(statusMark, body));
    return new Conversation(issue, said, status);
  }

  get byWriters(): IssueComment[] {
    return this.said.filter(({ body }) => !hasMark(body));
  }

  /** Whatever is said next after a question answers it, even "ok". */
  isAnswer(comment: IssueComment): boolean {
    return hasMark(this.said[this.said.indexOf(comment) - 1]?.body ?? '');
  }

  hasAsked(key: string): boolean {
    return this.said.some(({ body }) => isQuestion(body, key));
  }

  async ask(key: string, text: string): Promise<void> {
    this.said.push(await this.issue.post(text, { question: key }));
  }

  /** Gives the comment's id. */
  async tell(text: string): Promise<string> {
    const mark = { status: true, accepted: this.accepted };
    const status = this.#status;
    if (!status) {
      this.#status = await this.issue.post(text, mark);
      return this.#status.id;
    }
    const isAsTold = status.body.startsWith(`${text}\n`) && markIn(statusMark, status.body)?.accepted === this.accepted;
    if (!isAsTold) this.#status = { id: status.id, body: await this.issue.edit(status.id, text, mark) };
    return status.id;
  }
}
