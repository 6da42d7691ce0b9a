import { KelixError } from '../../util/errors.ts';
import { plain } from '../../util/text.ts';

interface Choice<Value> {
  value: Value;
  label: string;
}

function answered<T>(answer: T | symbol): T {
  if (typeof answer === 'symbol') throw new KelixError('cancelled.', 1);
  return answer;
}

export async function choose<Value extends string>(
  question: string,
  choices: Choice<Value>[],
  initialValue: Value,
): Promise<Value> {
  const { select } = await import('@clack/prompts');
  const options = choices.map(({ value, label }) => ({ value: value as string, label: plain(label) }));
  return answered<string>(await select({ message: plain(question), options, initialValue })) as Value;
}

export async function confirm(question: string): Promise<boolean> {
  const prompts = await import('@clack/prompts');
  return answered<boolean>(await prompts.confirm({ message: plain(question), initialValue: false }));
}

export async function type(question: string, placeholder: string): Promise<string> {
  const { text } = await import('@clack/prompts');
  return (
    answered<string | undefined>(await text({ message: plain(question), placeholder, defaultValue: '' })) ?? ''
  ).trim();
}
