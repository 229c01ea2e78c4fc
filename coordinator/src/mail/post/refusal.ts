/** A request or a mail that is refused for a reason that its sender can be told. */
import { MAIL_PROBLEMS, type MailProblem } from '@sotto/shared/mail/api';

export class PostRefusal extends Error {
  override readonly name = 'PostRefusal';
  readonly problem: MailProblem;

  constructor(problem: MailProblem, message: string = MAIL_PROBLEMS[problem]) {
    super(message);
    this.problem = problem;
  }
}
