/** The first two are proof's. The others decide whether red work is held. */
export const EXTRA_ROUNDS = ['earlier-tests', 'old-code', 'own-checks', 'without-held'] as const;
export type ExtraRound = (typeof EXTRA_ROUNDS)[number];
export type RoundKind = 'candidate' | ExtraRound;
