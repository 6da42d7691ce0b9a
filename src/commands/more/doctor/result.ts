import { KelixError } from '../../../util/errors.ts';

export interface Examination {
  name: string;
  level: 'ok' | 'warn' | 'fail';
  text: string;
}

export type Result = Omit<Examination, 'name'>;

export const ok = (text: string): Result => ({ level: 'ok', text });
export const warn = (text: string): Result => ({ level: 'warn', text });

export async function check(name: string, test: () => Result | Promise<Result>): Promise<Examination> {
  try {
    return { name, ...(await test()) };
  } catch (error) {
    if (!(error instanceof KelixError)) throw error;
    return { name, level: 'fail', text: error.message };
  }
}
