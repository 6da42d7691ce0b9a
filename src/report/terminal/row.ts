export type Tone = 'ok' | 'info' | 'warn' | 'fail' | 'progress' | 'heading' | 'dim' | 'plain';

/** A line of output before it has colour. Its text is never trusted. */
export interface Row {
  tone: Tone;
  text: string;
}

export const row = (tone: Tone, text: string): Row => ({ tone, text });
