const GIT_LOCATION =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|PREFIX|\w+_PATHSPECS)$/;

/** Started from a git hook or alias, Kelix inherits variables that would point every git command at the owner's repository. */
export const withoutGitLocation = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(
    Object.entries(env).filter(([name]) => !GIT_LOCATION.test(name) && name !== 'OLDPWD' && name !== 'INIT_CWD'),
  );
