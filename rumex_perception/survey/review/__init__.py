"""A user's review of a survey: the file of marks, and what the marks do to a later survey."""

from rumex_perception.survey.review.marks import Mark, marks_to_learn, read_marks, review_pictures

__all__ = ["Mark", "marks_to_learn", "read_marks", "review_pictures"]
