export interface Issue {
  id: string;
  /** What the tracker takes to find it again. */
  reference: string;
  title: string;
  body: string;
  priority?: number;
}

export interface Tracker {
  name: 'linear' | 'github';
  issues(): Promise<Issue[]>;
  /** A second comment with the same key must not appear. */
  comment(reference: string, text: string, key: string): Promise<void>;
}
